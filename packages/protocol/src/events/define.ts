import { z } from "zod";

export function defineEvent<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  description: string,
  data: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type>; data: z.ZodObject<Shape> }> {
  return z.object({ type: z.literal(type), data: z.object(data) }).describe(description);
}
