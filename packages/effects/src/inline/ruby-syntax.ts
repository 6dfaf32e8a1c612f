import { rubyParserStarter } from "../parsers.ts";
import {
  bind,
  type Code,
  call,
  either,
  global,
  join,
  list,
  member,
  NUMBER,
  name,
  other,
  spread,
  text,
  UNKNOWN,
} from "./code.ts";

/** The fields of Prism's nodes that are used here. */
interface Node {
  name?: string;
  unescaped?: { value: string };
  receiver?: Node | null;
  parent?: Node | null;
  arguments_?: Node | null;
  block?: Node | null;
  parameters?: Node | null;
  body?: Node | null;
  compactChildNodes(): Node[];
}

let parse: ReturnType<ReturnType<typeof rubyParserStarter>> | undefined;

const typeOf = (node: Node): string => node.constructor.name.replace(/Node$/, "");
const parts = (node: Node | null | undefined): Code[] => node?.compactChildNodes().map(lower) ?? [];
const literal = (node: Node): Code => text(node.unescaped?.value ?? "");
const last = (node: Node): Code => call(global("first"), parts(node).reverse());

function parameterNames(node: Node | null | undefined): string[] {
  if (!node) return [];
  return node.name ? [node.name] : node.compactChildNodes().flatMap(parameterNames);
}

function functionOf(node: Node): Code {
  const parameters = parameterNames(node.parameters);
  return { is: "function", parameters, body: parts(node) };
}

function fields(node: Node): [string, Code][] {
  return node.compactChildNodes().map((pair) => {
    const [key = UNKNOWN, value = UNKNOWN] = parts(pair);
    return key.is === "text" ? [key.text, value] : spread(other([key, value]));
  });
}

function callOf(node: Node): Code {
  const method = node.name ?? "";
  const receiver = node.receiver ? lower(node.receiver) : undefined;
  const given = node.arguments_?.compactChildNodes() ?? [];
  const named = given.flatMap((each) => {
    if (typeOf(each) === "Splat") return [spread(lower(each))];
    return typeOf(each) === "KeywordHash" ? fields(each) : [];
  });
  const args = given.filter((each) => !/^(?:Splat|KeywordHash)$/.test(typeOf(each))).map(lower);
  if (receiver && method === "[]" && args.length === 1) return { is: "member", of: receiver, key: args[0] ?? UNKNOWN };
  if (receiver && (method === "+" || method === "/")) return join([receiver, ...args], method === "/" ? "/" : "");
  const result = call(receiver ? member(receiver, method) : name(method), args, named);
  if (!node.block) return result;
  // `&:unlink` calls that method on each item.
  const [symbol] = typeOf(node.block) === "BlockArgument" ? parts(node.block) : [];
  const block: Code =
    symbol?.is === "text"
      ? { is: "function", parameters: ["&"], body: [call(member(name("&"), symbol.text), [])] }
      : lower(node.block);
  const yielded = /^(?:open|mktmpdir|start|create)$/.test(method) ? list([result]) : result;
  return call(global("first"), [
    result,
    call(member(receiver && yielded === result && args.length === 0 ? receiver : yielded, "each"), [block]),
  ]);
}

const LOWERINGS: Record<string, (node: Node) => Code> = {
  String: literal,
  Symbol: literal,
  Integer: () => NUMBER,
  InterpolatedString: (node) => join(parts(node)),
  XString: (node) => call(global("system"), [literal(node)]),
  InterpolatedXString: (node) => call(global("system"), [join(parts(node))]),
  EmbeddedStatements: last,
  Statements: last,
  Parentheses: last,
  Array: (node) => list(parts(node)),
  Hash: (node) => ({ is: "record", fields: fields(node) }),
  Or: (node) => either(parts(node)),
  Call: callOf,
  ConstantPath: (node) => (node.parent ? member(lower(node.parent), node.name ?? "") : global(node.name ?? "")),
  Block: functionOf,
  Lambda: functionOf,
  Def: (node) => bind(node.name ?? "", functionOf(node)),
};

function lower(node: Node): Code {
  const type = typeOf(node);
  const known = LOWERINGS[type];
  if (known) return known(node);
  const [, use] = /^(?:\w+Variable|Constant)(\w+)$/.exec(type) ?? [];
  if (use === undefined || !node.name) return other(parts(node));
  if (use === "Read") return name(node.name);
  return bind(node.name, use === "Write" ? last(node) : other(parts(node)));
}

/** Throws on a syntax error. */
export function lowerRuby(source: string): Code {
  const running = parse ?? rubyParserStarter()();
  parse = undefined; // An instance that trapped is never used again.
  const { value, errors } = running(Buffer.from(source));
  parse = running;
  if (errors.length > 0) throw new SyntaxError("not Ruby");
  return lower(value as Node);
}
