/** A binary heap that gives up its smallest number first. */
export class MinHeap {
  readonly #values: number[] = [];

  push(value: number): void {
    let at = this.#values.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (this.#valueAt(parent) <= value) break;
      this.#values[at] = this.#valueAt(parent);
      at = parent;
    }
    this.#values[at] = value;
  }

  pop(): number | undefined {
    const smallest = this.#values[0];
    const last = this.#values.pop();
    if (last === undefined || this.#values.length === 0) return smallest;
    let at = 0;
    for (;;) {
      const left = at * 2 + 1;
      const child = this.#valueAt(left + 1) < this.#valueAt(left) ? left + 1 : left;
      if (this.#valueAt(child) >= last) break;
      this.#values[at] = this.#valueAt(child);
      at = child;
    }
    this.#values[at] = last;
    return smallest;
  }

  #valueAt(index: number): number {
    return this.#values[index] ?? Number.POSITIVE_INFINITY;
  }
}
