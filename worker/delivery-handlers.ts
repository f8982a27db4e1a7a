// What a delivery sets off besides templates. The list is here so that a handler's folder may import the triggers.
import { sourceHandler } from "./source/handler.ts";
import { commentReplies } from "./triggers/comment-replies.ts";
import type { DeliveryHandler } from "./triggers/handlers.ts";

export const DELIVERY_HANDLERS: readonly DeliveryHandler[] = [sourceHandler, commentReplies];
