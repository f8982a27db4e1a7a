import { Webhook } from "standardwebhooks";

/** Signed by the reference library, so that the Worker's own signing code is not its own witness. */
export const signedHeaders = (secret, id, body, at = new Date()) => ({
  "webhook-id": id,
  "webhook-timestamp": String(Math.floor(at / 1000)),
  "webhook-signature": new Webhook(secret).sign(id, at, body),
});
