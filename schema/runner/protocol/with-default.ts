import type { z } from "zod";

/** Absent and `null` both mean the default. */
export function withDefault<Schema extends z.ZodType, Fallback extends z.output<Schema> | null>(
  schema: Schema,
  fallback: Fallback,
): z.ZodPipe<z.ZodOptional<z.ZodNullable<Schema>>, z.ZodTransform<z.output<Schema> | Extract<Fallback, null>>> {
  return schema.nullish().transform((value) => (value ?? fallback) as z.output<Schema> | Extract<Fallback, null>);
}
