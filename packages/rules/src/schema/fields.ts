import { z } from "zod";

// Fields that take a value however people write it, and give it back in one form.
// Schemas built from them set no defaults: `settings` holds what the file says, and whoever reads a key supplies its default.

const DECIMAL = /^[+-]?\d+(\.\d+)?$/;

/** One of some lower-case words. `Allow`, `read-only` and `Read Only` are all understood. */
export function choiceField<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  const tidy = (value: unknown): unknown =>
    typeof value === "string" ? value.trim().toLowerCase().replace(/[ -]/g, "_") : value;
  return z.preprocess(tidy, z.enum(words));
}

/** A number, quoted or not. */
export function numberField(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === "string" && DECIMAL.test(value.trim()) ? Number(value) : value),
    schema,
  );
}

export const countField = numberField(z.int("use a whole number, such as 1000").min(0, "use 0 or more"));

const SWITCH_WORDS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

export const switchField: z.ZodType<boolean> = z.preprocess(
  (value) => (typeof value === "string" ? (SWITCH_WORDS.get(value.trim().toLowerCase()) ?? value) : value),
  z.boolean("use true or false"),
);

/** Text that is not empty. A whole number counts as text, since YAML reads an unquoted id as one. */
export const textField: z.ZodType<string> = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z.string("use text").trim().min(1, "must not be empty"),
);

/** A list. One value alone is a list of one. */
export function listField<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  const wrap = (value: unknown): unknown =>
    value === undefined || value === null || Array.isArray(value) ? value : [value];
  return z.preprocess(wrap, z.array(item, "use a list, or [] for an empty one")).meta({ oneOrMany: true });
}

/** A block of known keys. A heading with nothing under it is an empty block. */
export function sectionField<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  const section = z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? keys.join(" ") : "use a block of `key: value` lines"),
  });
  return z.preprocess((value) => (value === null ? {} : value), section) as z.ZodType<z.output<z.ZodObject<Shape>>>;
}

/** A block whose keys are names that the operator chooses. */
export function namedField<Value extends z.ZodType>(value: Value): z.ZodType<Record<string, z.output<Value>>> {
  const name = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, "use 1 to 64 letters, digits, - or _ as a name");
  return z.preprocess(
    (block) => (block === null ? {} : block),
    z.record(name, value, "use a block of `name: settings` lines"),
  );
}

function unitTable(units: [factor: number, spellings: string][]): Map<string, number> {
  return new Map(units.flatMap(([factor, spellings]) => spellings.split(" ").map((unit) => [unit, factor] as const)));
}

/** Adds up terms such as `1h 30m`. A bare number counts in the base unit. NaN when it is not understood. */
function readQuantity(text: string, units: Map<string, number>): number {
  const tidy = text.trim().toLowerCase();
  if (DECIMAL.test(tidy)) return Number(tidy);
  let total = 0;
  const rest = tidy.replace(/(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy, (_term, amount: string, unit: string) => {
    total += Number(amount) * (units.get(unit) ?? Number.NaN);
    return "";
  });
  return rest === "" ? total : Number.NaN;
}

function quantityField(units: Map<string, number>, advice: string): z.ZodType<number> {
  return z.union([z.number(), z.string()], advice).transform((value, context) => {
    const amount = typeof value === "number" ? value : readQuantity(value, units);
    if (amount > 0 && amount <= Number.MAX_SAFE_INTEGER) return amount;
    context.issues.push({ code: "custom", message: advice, input: value });
    return z.NEVER;
  });
}

/** In seconds: `90`, `10m`, `10 minutes`, `1h 30m`. */
export const durationField = quantityField(
  unitTable([
    [0.001, "ms millisecond milliseconds"],
    [1, "s sec secs second seconds"],
    [60, "m min mins minute minutes"],
    [3600, "h hr hrs hour hours"],
    [86_400, "d day days"],
    [604_800, "w week weeks"],
  ]),
  "use a duration above zero, such as 30s, 10 minutes or 1h 30m",
);

/** In bytes: `4096`, `512 MiB`, `2GB`. `K`, `M` and `G` alone are binary, as in Docker. */
export const sizeField = quantityField(
  unitTable([
    [1, "b byte bytes"],
    [1e3, "kb"],
    [1e6, "mb"],
    [1e9, "gb"],
    [1e12, "tb"],
    [2 ** 10, "k ki kib"],
    [2 ** 20, "m mi mib"],
    [2 ** 30, "g gi gib"],
    [2 ** 40, "t ti tib"],
  ]),
  "use a size above zero, such as 512 MiB or 2 GB",
).transform(Math.ceil);
