import { pythonParser } from "../parsers.ts";
import {
  bind,
  type Code,
  call,
  either,
  global,
  item,
  join,
  list,
  member,
  NUMBER,
  name,
  other,
  resolveEscapes,
  spread,
  text,
  UNKNOWN,
} from "./code.ts";

interface Node {
  type: string;
  isOperand: boolean;
  source: string;
  from: number;
  children: Node[];
}

/** By the id of a node's type, since it is asked of every node. */
const operandTypes: (boolean | undefined)[] = [];

function parse(source: string): Node {
  const cursor = pythonParser().parse(source).cursor();
  const copy = (): Node => {
    const { id, name: type } = cursor.type;
    operandTypes[id] ??= /^[A-Z]/.test(type) && !/Op$|^TypeDef$/.test(type);
    const node: Node = {
      type,
      isOperand: operandTypes[id],
      source: source.slice(cursor.from, cursor.to),
      from: cursor.from,
      children: [],
    };
    if (!cursor.firstChild()) return node;
    do if (cursor.name !== "Comment") node.children.push(copy());
    while (cursor.nextSibling());
    cursor.parent();
    return node;
  };
  return copy();
}

const isOperand = (node: Node): boolean => node.isOperand;
const operands = (nodes: Node[]): Code[] => nodes.filter(isOperand).map(lower);
// Python reads look-alike letters in a name as the plain ones.
const identifier = (node: Node | undefined): string => node?.source.normalize("NFKC") ?? "";

function splitAt(nodes: Node[], type: string): Node[][] {
  const groups: Node[][] = [[]];
  for (const node of nodes) {
    if (node.type === type) groups.push([]);
    else groups.at(-1)?.push(node);
  }
  return groups.filter((group) => group.length > 0);
}

function sequence(nodes: Node[]): Code {
  if (nodes.some(({ type }) => type === "for")) return comprehension(nodes);
  return list(
    splitAt(nodes, ",").map((group) => (group[0]?.type === "*" ? other(operands(group)) : expression(group))),
  );
}

function expression(nodes: Node[]): Code {
  if (nodes.some(({ type }) => type === "," || type === "for")) return sequence(nodes);
  const parts = operands(nodes);
  return parts.length === 1 && parts[0] ? parts[0] : other(parts);
}

function assign(targets: Node[], value: Code): Code {
  const [target, ...others] = targets.filter(isOperand);
  if (!target) return value;
  if (others.length > 0) return other([target, ...others].map((each, at) => assign([each], member(value, String(at)))));
  if (target.type === "VariableName") return bind(identifier(target), value);
  if (target.type !== "MemberExpression") return assign(target.children, value);
  const changed = lower(target);
  return changed.is === "member" ? call(member(changed.of, "[]="), [changed.key, value]) : other([changed, value]);
}

function loop(nodes: Node[]): Code[] {
  const split = nodes.findIndex(({ type }) => type === "in");
  const found = nodes.findIndex(({ type }, at) => at > split && (type === "Body" || type === "if"));
  const end = found < 0 ? nodes.length : found;
  const source = expression(nodes.slice(split + 1, end));
  return [assign(nodes.slice(0, split), item(source)), ...operands(nodes.slice(end))];
}

function comprehension(nodes: Node[]): Code {
  const [result = [], ...loops] = splitAt(nodes, "for");
  return call(global("comprehension"), [expression(result), ...loops.flatMap(loop)]);
}

function stringLiteral({ source, from, children }: Node): Code {
  const [opening = "", prefix = "", quote = ""] = /^(\w*)("""|'''|.)/.exec(source) ?? [];
  const literal = (start: number, end: number): Code => {
    const raw = source.slice(start, end);
    const resolved = /r/i.test(prefix) ? raw : resolveEscapes(raw);
    return text(/f/i.test(prefix) ? resolved.replace(/([{}])\1/g, "$1") : resolved);
  };
  const parts: Code[] = [];
  let start = opening.length;
  for (const field of children.filter(({ type }) => type === "FormatReplacement")) {
    const values = operands(
      field.children.filter(({ type }) => type !== "FormatSpec" || field.source.includes("{", 1)),
    );
    parts.push(literal(start, field.from - from), values.length === 1 && values[0] ? values[0] : other(values));
    start = field.from - from + field.source.length;
  }
  const last = literal(start, source.length - quote.length);
  return parts.length === 0 ? last : join([...parts, last]);
}

function callExpression({ children: [callee, argumentList] }: Node): Code {
  const inside = argumentList?.children.slice(1, -1) ?? [];
  const target = callee ? lower(callee) : UNKNOWN;
  if (inside.some(({ type }) => type === "for")) return call(target, [comprehension(inside)]);
  const args: Code[] = [];
  const named: [string, Code][] = [];
  for (const group of splitAt(inside, ",")) {
    if (group[1]?.source === "=") named.push([identifier(group[0]), expression(group.slice(2))]);
    else if (/^\*\*?$/.test(group[0]?.type ?? "")) named.push(spread(expression(group)));
    else if (group[1]?.source === ":=") args.push(assign(group.slice(0, 1), expression(group.slice(2))));
    else args.push(expression(group));
  }
  return call(target, args, named);
}

function importStatement({ children }: Node): Code {
  const split = children.findIndex(({ type }) => type === "import");
  const dotted = (nodes: Node[] = []): string => nodes.map(identifier).join("");
  const from = dotted(children.slice(1, Math.max(split, 1)));
  const imported = children.slice(split + 1).filter(({ type }) => type !== "(" && type !== ")");
  return other(
    splitAt(imported, ",").map((group) => {
      const [path = [], alias] = splitAt(group, "as");
      if (dotted(path) === "*") return bind("*", global(from));
      if (from) return bind(dotted(alias ?? path), global(`${from}.${dotted(path)}`));
      return alias ? bind(dotted(alias), global(dotted(path))) : bind(identifier(path[0]), global(identifier(path[0])));
    }),
  );
}

function functionOf({ children }: Node): Code {
  const declared = children.find(({ type }) => type === "ParamList")?.children ?? [];
  const parameters: string[] = [];
  const body = operands(children.slice(-1));
  for (const group of splitAt(declared, ",")) {
    const [variable, fallback] = group.filter(isOperand);
    if (!variable) continue;
    if (group.some(({ type }) => type.startsWith("*"))) body.push(bind(identifier(variable), UNKNOWN));
    else parameters.push(identifier(variable));
    if (fallback) body.push(bind(identifier(variable), lower(fallback)));
  }
  return { is: "function", parameters, body };
}

function dictionary({ children }: Node): Code {
  const fields = splitAt(children.slice(1, -1), ",").map((group): [string, Code] => {
    const [key, value] = operands(group);
    return key?.is === "text" && value ? [key.text, value] : spread(other([key ?? UNKNOWN, value ?? UNKNOWN]));
  });
  return { is: "record", fields };
}

function binary({ children }: Node): Code {
  const parts = operands(children);
  const [left = UNKNOWN, right = UNKNOWN] = parts;
  const operator = children[1]?.source;
  if (operator === "+" || operator === "/") return join(parts, operator === "/" ? "/" : "");
  if (operator === "%") return call(member(left, "format"), right.is === "list" ? right.items : [right]);
  if (operator === "in" || operator === "not") return call(global("contains"), parts);
  return operator === "or" || operator === "and" ? either(parts) : other(parts);
}

const bracketed = ({ children }: Node): Code => sequence(children.slice(1, -1));

const LOWERINGS: Record<string, (node: Node) => Code> = {
  String: stringLiteral,
  FormatString: stringLiteral,
  ContinuedString: ({ children }) => join(operands(children)),
  Number: () => NUMBER,
  Boolean: ({ source }) => global(source),
  VariableName: (node) => name(identifier(node)),
  CallExpression: callExpression,
  MemberExpression: ({ children: [of, ...rest] }) => {
    const [target, last] = [of ? lower(of) : UNKNOWN, rest.at(-1)];
    if (last?.type === "PropertyName") return member(target, identifier(last));
    const inside = last?.type === "Subscript" ? last.children : rest;
    const key = inside.length === 3 && inside[1]?.type === "Number" ? text(inside[1].source) : expression(inside);
    return { is: "member", of: target, key };
  },
  BinaryExpression: binary,
  ConditionalExpression: ({ children }) => {
    const [first = UNKNOWN, condition = UNKNOWN, second = UNKNOWN] = operands(children);
    return call(global("first"), [either([first, second]), condition]);
  },
  ParenthesizedExpression: ({ children }) => expression(children),
  AwaitExpression: ({ children }) => expression(children),
  ArrayExpression: bracketed,
  TupleExpression: bracketed,
  SetExpression: bracketed,
  ArrayComprehensionExpression: bracketed,
  ComprehensionExpression: bracketed,
  SetComprehensionExpression: bracketed,
  DictionaryComprehensionExpression: bracketed,
  DictionaryExpression: dictionary,
  LambdaExpression: functionOf,
  FunctionDefinition: (node) => bind(identifier(node.children.find(isOperand)), functionOf(node)),
  ImportStatement: importStatement,
  ForStatement: ({ children }) => other(loop(children)),
  NamedExpression: ({ children }) => assign(children.slice(0, 1), expression(children.slice(1))),
  AssignStatement: ({ children }) => {
    const groups = splitAt(children, "AssignOp");
    const value = expression(groups.pop() ?? []);
    return groups.length === 0 ? value : other(groups.map((targets) => assign(targets, value)));
  },
  UpdateStatement: ({ children }) => assign(children.slice(0, 1), join(operands(children))),
  WithStatement: ({ children }) =>
    other(
      splitAt(children.slice(0, -1), ",")
        .map((group) => splitAt(group, "as"))
        .map(([value = [], targets = []]) => assign(targets, expression(value)))
        .concat(operands(children.slice(-1))),
    ),
};

function lower(node: Node): Code {
  return LOWERINGS[node.type]?.(node) ?? other(operands(node.children));
}

/** Throws on a syntax error. */
export function lowerPython(source: string): Code {
  return lower(parse(`${source.replace(/\r\n?/g, "\n")}\n`));
}
