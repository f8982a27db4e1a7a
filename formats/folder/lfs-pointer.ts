// Git LFS commits a pointer in a file's place. Deployed, it would pass for the file.

/** The specification keeps a pointer below this size. */
const POINTER_BYTES = 1024;
const POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(?:ext-.*\r?\n)*oid sha256:[\da-f]{64}\r?\nsize \d+\s*$/;

export const AN_LFS_POINTER =
  "is a Git LFS pointer, without its content: commit it outside LFS, or deploy from a checkout after `git lfs pull`";

export function isLfsPointer(bytes: Uint8Array): boolean {
  return bytes.length < POINTER_BYTES && POINTER.test(new TextDecoder().decode(bytes));
}
