import { SOME_WORD, UNKNOWN } from "../text.ts";
import type { Code } from "./code.ts";
import type { Deed, Rule } from "./deeds.ts";
import { type Invocation, joined, textsOf, type Value } from "./values.ts";

export type Result = (call: Invocation) => Value[];

/** All that is known about one language. */
export interface Language {
  title: string;
  lower(source: string): Code;
  /** Other spellings of a dotted name's start. */
  aliases: [RegExp, string][];
  /** The dotted names of the environment, and of the list of arguments with the index of the first. */
  environment: string;
  argv: [ref: string, first: number];
  results: Rule<Result>[];
  deeds: Rule<Deed>[];
}

export const constant =
  (text: string): Result =>
  () => [{ text }];
export const firstArgument: Result = ({ args }) => args[0] ?? [{}];
export const joinedPath: Result = ({ args }) => joined(args, "/");
export const someNumber = constant(SOME_WORD);
export const temporaryPath = constant(`/tmp/tmp.${SOME_WORD}`);
export const parentPath: Result = ({ args }) => joined([args[0] ?? [{}], [{ text: ".." }]], "/");
export const matchingPaths: Result = ({ args }) => [{ each: textsOf(args[0]).map((text) => ({ text })) }];
export const namesInFolder: Result = () => [{ each: [{ text: "*" }] }];

/** `"{}".format(x)` and `"%s" % x`. */
export const formatted: Result = ({ subject = UNKNOWN, args }) => {
  const pieces = subject.split(/(\{[^{}]*\}|%[-\d.]{0,8}[sdrf])/);
  return joined(
    pieces.map((text, at) => (at % 2 === 0 ? [{ text }] : ((/^\{\w/.test(text) ? undefined : args[at >> 1]) ?? [{}]))),
    "",
  );
};
