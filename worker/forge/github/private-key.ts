// Reads a GitHub App's private key.
import { ForgeError } from "../error.ts";

const PEM = /-----BEGIN (RSA )?PRIVATE KEY-----([^-]+)-----END /;

/** GitHub hands out PKCS#1, and Octokit signs with Web Crypto, which reads only PKCS#8. */
export async function toPkcs8(pem: string): Promise<string> {
  // Loaded here, so that a Worker with no App does not pay for it at start-up.
  const { createPrivateKey } = await import("node:crypto");
  const [, rsaLabel, base64 = ""] = PEM.exec(pem) ?? [];
  try {
    // A key that was pasted into a setting may have its line ends as spaces, or spelt \n.
    const der = Uint8Array.fromBase64(base64.replace(/\\[rn]/g, ""));
    const key = createPrivateKey({ key: der, format: "der", type: rsaLabel ? "pkcs1" : "pkcs8" });
    if (key.asymmetricKeyType !== "rsa") throw new Error("An App's key is RSA");
    return key.export({ format: "pem", type: "pkcs8" });
  } catch {
    throw new ForgeError("SWARMDEX_GITHUB_PRIVATE_KEY must hold the whole text of the App's .pem file");
  }
}
