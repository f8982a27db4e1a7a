/** Requests that are held until something changes. */
export class Watchers {
  readonly #checks = new Set<() => void>();

  /** Resolves when `holds` does, or after `timeoutMs`. */
  async until(holds: () => boolean, timeoutMs: number): Promise<void> {
    if (timeoutMs <= 0 || holds()) return;
    await new Promise<void>((resolve) => {
      const release = (): void => {
        clearTimeout(timer);
        this.#checks.delete(check);
        resolve();
      };
      const check = (): void => {
        if (holds()) release();
      };
      const timer = setTimeout(release, timeoutMs);
      this.#checks.add(check);
    });
  }

  changed(): void {
    for (const check of this.#checks) check();
  }
}
