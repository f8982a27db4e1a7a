// Whether a template's `on.webhook` takes a message, at its arrival or in a replay.
import type { Payload } from "../../schema/templates/deliveries.ts";
import { whyNotMatched } from "../../schema/templates/match.ts";
import type { SignatureKind, WebhookFilter } from "../../schema/templates/trigger.ts";

export interface SignedWith {
  kind: SignatureKind;
  /** The names of the settings: several may hold one secret. */
  secrets: string[];
}

/** A trial has no `signed`. Nor has a delivery of format 1, which its template's secret had signed. */
export function whyNoWebhook(webhook: WebhookFilter, signed: SignedWith | undefined, payload: Payload): string | null {
  if (signed && !signed.secrets.includes(webhook.secret)) {
    return `It was signed with ${signed.secrets.join(" and ")}, and the template's secret is ${webhook.secret}`;
  }
  if (signed && signed.kind !== webhook.signature) {
    return `Its signature is ${signed.kind}, and the template has \`signature: ${webhook.signature}\``;
  }
  return whyNotMatched(webhook.match, payload);
}
