// The Node APIs that the Worker uses. Node's own types would declare globals that it does not have.
declare module "node:crypto" {
  export function createHash(algorithm: "sha256"): {
    update(bytes: Uint8Array): unknown;
    digest(encoding: "hex"): string;
  };
  export function createPrivateKey(input: { key: Uint8Array; format: "der"; type: "pkcs1" | "pkcs8" }): {
    asymmetricKeyType: string;
    export(options: { format: "pem"; type: "pkcs8" }): string;
  };
}

declare module "node:zlib" {
  export function crc32(data: Uint8Array, value?: number): number;
}
