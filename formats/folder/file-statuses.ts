import { oneLine } from "../../schema/text.ts";

interface FileStatus {
  path: string;
  status: string;
  message: string | null;
}

/** "3 loaded, 1 refused", in the order of `statuses`. */
export function countStatuses(files: readonly FileStatus[], statuses: readonly string[]): string {
  const counts = statuses.flatMap((status) => {
    const count = files.filter((file) => file.status === status).length;
    return count > 0 ? [`${count} ${status}`] : [];
  });
  return counts.join(", ");
}

/** A line for each file that has a message. */
export function listMessages(files: readonly FileStatus[], statuses: readonly string[]): string[] {
  const width = Math.max(...statuses.map((status) => status.length));
  return files.flatMap(({ path, status, message }) =>
    message ? [`${status.padEnd(width)}  ${oneLine(`${path}: ${message}`)}`] : [],
  );
}
