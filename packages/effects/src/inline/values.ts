import { type Scene, spend } from "../scene.ts";
import { SOME_WORD, UNKNOWN, UNREAD } from "../text.ts";
import { type Code, type CodeOf, partsOf } from "./code.ts";

/** One thing that an expression may be. An object with no fields is anything at all. */
export interface Value {
  /** How it was reached, such as `os.path.join` or `boto3.client().delete_bucket`. */
  ref?: string;
  /** A string, or the path or address that an object was made from. */
  text?: string;
  items?: Value[][];
  /** A collection of any length, each of whose items is one of these. */
  each?: Value[];
  fields?: Map<string, Value[]>;
}

export const ANYTHING: Value[] = [{}];
const MOST_VALUES = 256;
const LONGEST_TEXT = 65_536;
/** A variable met again while its own value is being worked out. */
const ITSELF: Value = {};

export interface Invocation {
  ref: string;
  /** The text that the receiver was made from. */
  subject: string | undefined;
  args: Value[][];
  named: Map<string, Value[]>;
}

export interface Semantics {
  /** What a call gives back, where that matters. */
  result(call: Invocation): Value[] | undefined;
  /** What a dotted name stands for, in its usual spelling. */
  named(ref: string, text?: string): Value;
}

export function textsOf(values: Value[] | undefined): string[] {
  const texts = (values ?? ANYTHING).map(
    ({ text, ref }) => (ref === undefined || ref.endsWith(")") ? text : undefined) ?? UNKNOWN,
  );
  if (texts.length > 1) return [...new Set(texts)];
  return [texts[0] ?? UNKNOWN];
}

function keysOf({ fields }: Value): Value[] | undefined {
  return fields && [...fields.keys()].map((key) => (key === "*" ? {} : { text: key }));
}

/** The key and value pairs of records. */
function entriesOf(records: Value[]): Value[] {
  return records.map(({ fields }) =>
    fields
      ? {
          each: [...fields].map(([key, values]) => ({
            items: key === "*" ? [ANYTHING, ANYTHING] : [[{ text: key }], values],
          })),
        }
      : {},
  );
}

export function itemsOf(values: Value[]): Value[] {
  return values.flatMap(
    (value) => value.items?.flat() ?? value.each ?? keysOf(value) ?? [{ ref: value.ref && `${value.ref}.[]` }],
  );
}

export function joined(parts: Value[][], separator: string): Value[] {
  let texts: (string | undefined)[] = [undefined];
  for (const part of parts) {
    const restarts = (next: string): boolean => separator === "/" && next.startsWith("/");
    const choices = textsOf(part);
    if (texts.length * choices.length > MOST_VALUES) return [{ text: UNREAD }];
    texts = texts.flatMap((before) =>
      choices.map((next) => (before === undefined || restarts(next) ? next : before + separator + next)),
    );
    if (texts.some((text = "") => text.length > LONGEST_TEXT)) return [{ text: UNREAD }];
  }
  return texts.map((text) => ({ text }));
}

/** Too many values, as few. Names stay, so that no call is lost. */
function blurred(values: Value[]): Value[] {
  const text = values.every((value) => value.text === SOME_WORD) ? SOME_WORD : UNREAD;
  return [...new Set(values.map(({ ref }) => ref))].map((ref) => ({ ref, text }));
}

/** Works out what expressions may be. A variable is any value that is ever given to it, in whatever order. */
export class Values {
  readonly nodes: Code[] = [];
  readonly #bindings = new Map<string, Code[]>();
  readonly #known = new Map<Code | string, Value[]>();
  readonly #semantics: Semantics;
  readonly #scene: Scene;

  constructor(root: Code, semantics: Semantics, scene: Scene) {
    this.#semantics = semantics;
    this.#scene = scene;
    const seen = new Set<Code>();
    const collect = (code: Code): void => {
      if (seen.has(code)) return;
      seen.add(code);
      for (const part of partsOf(code)) collect(part);
      this.nodes.push(code);
      if (code.is === "bind") this.#bind(code.name, code.to);
    };
    collect(root);
    this.#bindParameters();
  }

  #bind(name: string, to: Code): void {
    const bound = this.#bindings.get(name);
    if (bound) bound.push(to);
    else this.#bindings.set(name, [to]);
  }

  /** A parameter is whatever a call passes, or an item of the collection that a callback is given to. */
  #bindParameters(): void {
    const called = new Set<Code>();
    const unknown: Code = { is: "other", parts: [] };
    const functionsOf = (code: Code): CodeOf<"function">[] =>
      (code.is === "name" ? (this.#bindings.get(code.name) ?? []) : [code]).filter((each) => each.is === "function");
    const pass = (target: CodeOf<"function">, argument: (name: string, at: number) => Code | undefined): void => {
      called.add(target);
      spend(this.#scene, target.parameters.length + 1);
      for (const [at, name] of target.parameters.entries()) {
        const given = argument(name, at);
        if (given) this.#bind(name, given);
      }
    };
    for (const call of this.nodes) {
      if (call.is !== "call") continue;
      const { callee, args, named } = call;
      const method = callee.is === "member" && callee.key.is === "text" ? callee.key.text : "";
      const rest = named.some(([key]) => key === "*") ? unknown : undefined;
      for (const target of functionsOf(callee))
        pass(target, (name, at) => args[at] ?? named.find(([key]) => key === name)?.[1] ?? rest);
      const iterates = callee.is === "member" && /^(?:each|forEach|map|flatMap|filter|some|every|find)$/.test(method);
      const first: Code = iterates
        ? { is: "item", of: callee.of }
        : callee.is === "member" && method === "then"
          ? callee.of
          : unknown;
      for (const target of args.flatMap(functionsOf)) pass(target, (_, at) => (at === 0 ? first : unknown));
      if (
        callee.is === "member" &&
        callee.of.is === "name" &&
        /^(?:append|push|<<|extend|insert|unshift|add|update|\[\]=)$/.test(method)
      ) {
        if (this.#bindings.get(callee.of.name)?.some(({ is }) => is === "list" || is === "record"))
          this.#bind(callee.of.name, unknown);
      }
    }
    for (const code of this.nodes) if (code.is === "function" && !called.has(code)) pass(code, () => unknown);
  }

  of(code: Code): Value[] {
    const key = code.is === "name" ? code.name : code;
    const known = this.#known.get(key);
    if (known) return known;
    if (code.is === "name") this.#known.set(key, [ITSELF]);
    const found = this.#evaluate(code);
    spend(this.#scene, 1 + (found.length >> 2));
    const values = found.length > MOST_VALUES ? blurred(found) : found;
    if (code.is === "name" || !values.includes(ITSELF)) this.#known.set(key, values);
    return values;
  }

  invocations({ callee, args, named }: CodeOf<"call">): Invocation[] {
    const given = args.map((argument) => this.of(argument));
    const byName = new Map<string, Value[]>();
    for (const [key, value] of named) byName.set(key, this.of(value));
    for (const [key, values] of given.at(-1)?.[0]?.fields ?? []) byName.set(key, values);
    return this.of(callee).map(({ ref = "?", text }) => ({ ref, subject: text, args: given, named: byName }));
  }

  #named(ref: string, text?: string): Value {
    return this.#semantics.named(ref.length > 200 ? `${ref.slice(0, 60)}.${ref.slice(-100)}` : ref, text);
  }

  #variable(name: string): Value[] {
    const bound = (this.#bindings.get(name) ?? []).flatMap((code) => this.of(code)).filter((value) => value !== ITSELF);
    const starred = (this.#bindings.get("*") ?? []).flatMap((module) =>
      module.is === "global" ? [this.#named(`${module.name}.${name}`)] : [],
    );
    // A name that is bound in one scope may still be the built-in in another.
    const isBuiltIn = bound.length === 0 || /^(?:open|eval|exec|require|fetch|system)$/.test(name);
    return isBuiltIn ? bound.concat(this.#named(name), starred) : bound;
  }

  member(value: Value, key: string): Value[] {
    const isKnownKey = !key.includes(UNKNOWN) && key !== SOME_WORD;
    if (value.fields && !value.fields.has("*")) {
      const found = isKnownKey ? value.fields.get(key) : [...value.fields.values()].flat();
      if (found) return found;
    }
    if ((value.items || value.each) && !/^[a-z]/i.test(key)) return value.items?.[Number(key)] ?? itemsOf([value]);
    if (key === "parent" && value.text !== undefined) return [{ ...value, text: `${value.text}/..` }];
    const owner = value.ref ?? (value.text === undefined ? "?" : "string");
    return [this.#named(`${owner}.${isKnownKey ? key : "[]"}`, value.text)];
  }

  #call(code: CodeOf<"call">): Value[] {
    return this.invocations(code).flatMap((call) => {
      const [first = ANYTHING, second] = call.args;
      if (/^(?:first|str|String|sorted|list|reversed|tuple|set)$/.test(call.ref)) return first;
      if (call.ref === "enumerate") return [{ each: [{ items: [[{ text: SOME_WORD }], itemsOf(first)] }] }];
      if (call.ref === "Object.entries") return entriesOf(first);
      if (call.ref === "?.items" && code.callee.is === "member") return entriesOf(this.of(code.callee.of));
      if (call.ref === "comprehension") return [{ each: first }];
      if (call.ref === "getattr")
        return first.flatMap((value) => textsOf(second).flatMap((key) => this.member(value, key)));
      const isDerived = call.subject !== undefined && !/\.(?:cursor|resolve|absolute|expanduser)$/.test(call.ref);
      const result = this.#semantics
        .result(call)
        ?.map((value) => (value.ref ? this.#named(value.ref, value.text) : value));
      return result ?? [this.#named(`${call.ref}()`, isDerived ? undefined : call.subject)];
    });
  }

  #evaluate(code: Code): Value[] {
    switch (code.is) {
      case "text":
        return [{ text: code.text }];
      case "number":
        return [{ text: SOME_WORD }];
      case "name":
        return this.#variable(code.name);
      case "global":
        return [this.#named(code.name)];
      case "member":
        return this.of(code.of).flatMap((value) =>
          textsOf(this.of(code.key)).flatMap((key) => this.member(value, key)),
        );
      case "call":
        return this.#call(code);
      case "join": {
        const parts = code.parts.map((part) => this.of(part));
        return joined(parts, code.separator).map((value) =>
          code.separator ? { ...value, ref: "pathlib.Path()" } : value,
        );
      }
      case "list":
        return [{ items: code.items.map((each) => this.of(each)) }];
      case "record":
        return [{ fields: new Map(code.fields.map(([key, value]) => [key, this.of(value)])) }];
      case "either":
        return code.options.flatMap((option) => this.of(option));
      case "item":
        return itemsOf(this.of(code.of));
      case "bind":
        return this.of(code.to);
      default:
        return ANYTHING;
    }
  }
}
