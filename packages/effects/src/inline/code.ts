/** The few shapes of code that matter for effects. Each language's syntax tree is lowered to them. */
export type Code =
  | { is: "text"; text: string }
  | { is: "number" }
  | { is: "name"; name: string }
  /** An imported module or a constant, by its dotted name. */
  | { is: "global"; name: string }
  | { is: "member"; of: Code; key: Code }
  | { is: "call"; callee: Code; args: Code[]; named: [string, Code][] }
  | { is: "join"; parts: Code[]; separator: string }
  | { is: "list"; items: Code[] }
  | { is: "record"; fields: [string, Code][] }
  | { is: "either"; options: Code[] }
  /** Any one item of a collection. */
  | { is: "item"; of: Code }
  | { is: "bind"; name: string; to: Code }
  | { is: "function"; parameters: string[]; body: Code[] }
  /** Anything else. Its value is unknown, and its parts still run. */
  | { is: "other"; parts: Code[] };

export type CodeOf<Is extends Code["is"]> = Extract<Code, { is: Is }>;

export const UNKNOWN: Code = { is: "other", parts: [] };
export const NUMBER: Code = { is: "number" };

export const text = (value: string): Code => ({ is: "text", text: value });
export const name = (value: string): Code => ({ is: "name", name: value });
export const global = (value: string): Code => ({ is: "global", name: value });
export const member = (of: Code, key: string): Code => ({ is: "member", of, key: text(key) });
export const call = (callee: Code, args: Code[], named: [string, Code][] = []): Code => ({
  is: "call",
  callee,
  args,
  named,
});
export const join = (parts: Code[], separator = ""): Code => ({ is: "join", parts, separator });
export const list = (items: Code[]): Code => ({ is: "list", items });
export const either = (options: Code[]): Code => ({ is: "either", options });
export const item = (of: Code): Code => ({ is: "item", of });
export const bind = (variable: string, to: Code): Code => ({ is: "bind", name: variable, to });
export const other = (parts: Code[]): Code => ({ is: "other", parts });

/** `*args` and `**options` may supply any argument. */
export const spread = (of: Code): [string, Code] => ["*", of];

export function partsOf(code: Code): Code[] {
  switch (code.is) {
    case "member":
      return [code.of, code.key];
    case "call":
      return [code.callee, ...code.args, ...code.named.map(([, value]) => value)];
    case "join":
    case "other":
      return code.parts;
    case "list":
      return code.items;
    case "record":
      return code.fields.map(([, value]) => value);
    case "either":
      return code.options;
    case "item":
      return [code.of];
    case "bind":
      return [code.to];
    case "function":
      return code.body;
    default:
      return [];
  }
}

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\n": "", "\\": "\\", "'": "'", '"': '"' };

/** Resolves the backslash escapes that Python and Perl share. */
export function resolveEscapes(source: string): string {
  return source.replace(
    /\\(?:x([\da-f]{2})|u([\da-f]{4})|([0-7]{1,3})|([\s\S]))/gi,
    (whole, hex, wide, octal, plain) => {
      if (plain) return ESCAPES[plain] ?? whole;
      return String.fromCharCode(octal ? Number.parseInt(octal, 8) : Number.parseInt(hex ?? wide, 16));
    },
  );
}
