// What git itself says of the entries of a tree, on any forge.

export const GIT_MODES = { executable: "100755", link: "120000", submodule: "160000" } as const;

const SHA_1_LENGTH = 40;

/** A forge may change a text's encoding on the way, or give an LFS object for its pointer. Git's id tells. */
export async function isBlobWithId(bytes: Uint8Array, id: string): Promise<boolean> {
  const object = await new Blob([`blob ${bytes.length}\0`, bytes]).arrayBuffer();
  const hash = await crypto.subtle.digest(id.length === SHA_1_LENGTH ? "SHA-1" : "SHA-256", object);
  return new Uint8Array(hash).toHex() === id;
}
