import type { AnyNode, CallExpression, Function as FunctionNode, ImportDeclaration, NewExpression } from "acorn";
import { javascriptParser } from "../parsers.ts";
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
  partsOf,
  spread,
  text,
  UNKNOWN,
} from "./code.ts";

/** `node:fs/promises` and `fs-extra` do what `fs` does. */
export function moduleName(specifier: string): string {
  return specifier.replace(/^(?:node|npm):/, "").replace(/^(?:fs\/promises|fs-extra|graceful-fs)$/, "fs");
}

function keyOf(key: AnyNode, computed: boolean): Code {
  if (key.type === "Literal") return text(String(key.value));
  return !computed && key.type === "Identifier" ? text(key.name) : lower(key);
}

function assign(target: AnyNode | null | undefined, value: Code): Code {
  switch (target?.type) {
    case "Identifier":
      return bind(target.name, value);
    case "VariableDeclaration":
      return assign(target.declarations[0]?.id, value);
    case "AssignmentPattern":
      return assign(target.left, either([value, lower(target.right)]));
    case "RestElement":
      return assign(target.argument, other([value]));
    case "ArrayPattern":
      return other([value, ...target.elements.map((element, at) => assign(element, member(value, String(at))))]);
    case "ObjectPattern":
      return other([
        value,
        ...target.properties.map((property) =>
          property.type === "Property"
            ? assign(property.value, { is: "member", of: value, key: keyOf(property.key, property.computed) })
            : assign(property.argument, value),
        ),
      ]);
    case "MemberExpression":
      return call(member(lower(target.object), "[]="), [keyOf(target.property, target.computed), value]);
    default:
      return value;
  }
}

function callOf(node: CallExpression | NewExpression): Code {
  const spreadAt = node.arguments.findIndex(({ type }) => type === "SpreadElement");
  const args = node.arguments.map(lower);
  if (spreadAt < 0) return call(lower(node.callee), args);
  return call(lower(node.callee), args.slice(0, spreadAt), [spread(other(args.slice(spreadAt)))]);
}

function functionOf({ params, body }: FunctionNode): Code {
  const parameters = params.map((parameter) =>
    parameter.type === "Identifier" ? parameter.name : `#${parameter.start}`,
  );
  const unpacked = params
    .filter(({ type }) => type !== "Identifier")
    .map((each) => assign(each as AnyNode, name(`#${each.start}`)));
  return { is: "function", parameters, body: [...unpacked, lower(body)] };
}

function importOf({ source, specifiers }: ImportDeclaration): Code {
  const module = call(global("require"), [text(String(source.value))]);
  const bindings = specifiers.map((specifier) =>
    bind(
      specifier.local.name,
      specifier.type === "ImportSpecifier"
        ? { is: "member", of: module, key: keyOf(specifier.imported, false) }
        : module,
    ),
  );
  return other([module, ...bindings]);
}

function childrenOf(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((value) => typeof value?.type === "string");
}

function lower(node: AnyNode): Code {
  switch (node.type) {
    case "Literal":
      if (typeof node.value === "string") return text(node.value);
      return typeof node.value === "number" ? NUMBER : global(String(node.value === true));
    case "TemplateLiteral":
      return join(
        node.quasis.flatMap(({ value }, at) => {
          const inserted = node.expressions[at];
          return [text(value.cooked ?? value.raw), ...(inserted ? [lower(inserted)] : [])];
        }),
      );
    case "TaggedTemplateExpression":
      return call(lower(node.tag), [lower(node.quasi)]);
    case "Identifier":
      return name(node.name);
    case "MemberExpression":
      return { is: "member", of: lower(node.object), key: keyOf(node.property, node.computed) };
    case "CallExpression":
    case "NewExpression":
      return callOf(node);
    case "ImportExpression":
      return call(global("require"), [lower(node.source)]);
    case "ImportDeclaration":
      return importOf(node);
    case "AwaitExpression":
      return lower(node.argument);
    case "ChainExpression":
      return lower(node.expression);
    case "SequenceExpression":
      return call(global("first"), node.expressions.map(lower).reverse());
    case "BinaryExpression":
      if (node.operator === "in") return call(global("contains"), [lower(node.left), lower(node.right)]);
      return (node.operator === "+" ? join : other)([lower(node.left), lower(node.right)]);
    case "LogicalExpression":
      return either([lower(node.left), lower(node.right)]);
    case "ConditionalExpression":
      return call(global("first"), [either([lower(node.consequent), lower(node.alternate)]), lower(node.test)]);
    case "ArrayExpression":
      return list(node.elements.map((element) => (element ? lower(element) : UNKNOWN)));
    case "ObjectExpression":
      return {
        is: "record",
        fields: node.properties.map((property) => {
          const key = property.type === "Property" ? keyOf(property.key, property.computed) : UNKNOWN;
          return key.is === "text" && property.type === "Property"
            ? [key.text, lower(property.value)]
            : spread(lower(property));
        }),
      };
    case "VariableDeclarator":
      return node.init ? assign(node.id, lower(node.init)) : UNKNOWN;
    case "AssignmentExpression":
      return assign(
        node.left,
        node.operator === "+=" ? join([lower(node.left), lower(node.right)]) : lower(node.right),
      );
    case "ForOfStatement":
      return other([assign(node.left, item(lower(node.right))), lower(node.body)]);
    case "ForInStatement":
      return other([assign(node.left, other([lower(node.right)])), lower(node.body)]);
    case "FunctionDeclaration":
      return assign(node.id, functionOf(node));
    case "FunctionExpression":
    case "ArrowFunctionExpression":
      return functionOf(node);
    default:
      return other(childrenOf(node).map(lower));
  }
}

/** Throws on a syntax error. */
export function lowerNode(source: string): Code {
  return lower(
    javascriptParser()(source, {
      ecmaVersion: "latest",
      allowImportExportEverywhere: true,
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
    }),
  );
}

/** The last name of everything that a script calls, "" where it has none. Undefined if it does not parse. */
export function calledNames(source: string): string[] | undefined {
  const nameOf = (code: Code): string => {
    if (code.is === "member") return code.key.is === "text" ? code.key.text : "";
    return code.is === "name" ? code.name : "";
  };
  try {
    const codes = new Set([lowerNode(source)]);
    for (const code of codes) for (const part of partsOf(code)) codes.add(part);
    // A name that the script binds may stand for any function.
    const bound = new Set([...codes].flatMap((code) => (code.is === "bind" ? [code.name] : [])));
    return [...codes].flatMap((code) => {
      if (code.is !== "call") return [];
      return code.callee.is === "name" && bound.has(code.callee.name) ? [""] : [nameOf(code.callee)];
    });
  } catch {
    return undefined;
  }
}
