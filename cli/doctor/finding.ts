export type Finding = { check: string; detail: string } & (
  | { status: "ok" | "skipped"; fix: null }
  | { status: "warning" | "failed"; fix: string }
);

export const ok = (check: string, detail: string): Finding => ({ check, status: "ok", detail, fix: null });
export const skipped = (check: string, detail: string): Finding => ({ check, status: "skipped", detail, fix: null });

export function warning(check: string, detail: string, fix: string): Finding {
  return { check, status: "warning", detail, fix };
}

export function failed(check: string, detail: string, fix: string): Finding {
  return { check, status: "failed", detail, fix };
}

export const noneFailed = (findings: readonly Finding[]): boolean =>
  findings.every(({ status }) => status !== "failed");
