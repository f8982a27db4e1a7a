// Each stored format has a number. A Worker that was rolled back refuses a higher one rather than misread it.

export function refuseNewerFormat(what: string, found: number, known: number): void {
  if (found > known) throw new Error(`${what} was stored in format ${found}, by a newer swarmdex`);
}

interface FormatStore {
  get(key: "format"): unknown;
  put(key: "format", format: number): void;
}

/** For an object with one format for all that it stores. Call it before anything else touches the storage. */
export function claimFormat(what: string, store: FormatStore, known: number): void {
  const found = Number(store.get("format") ?? 0);
  refuseNewerFormat(what, found, known);
  if (found < known) store.put("format", known);
}
