// What a delivery sets off besides templates. The list is here so that a handler's folder may import the triggers.
import { sourceHandler } from "./source/handler.ts";
import { commentReplies } from "./triggers/comment-replies.ts";
import type { DeliveryHandler } from "./triggers/handlers.ts";
import { impliedEventsHandler } from "./triggers/implied-events.ts";

export const DELIVERY_HANDLERS: readonly DeliveryHandler[] = [impliedEventsHandler, sourceHandler, commentReplies];
