import type { HereDoc, Redirection } from "unbash";
import type { Effect } from "#protocol";
import { effect } from "../effect.ts";
import { fileEffects } from "../files/file-effects.ts";
import { resolvePath } from "../files/paths.ts";
import { FETCHED } from "../files/scripts.ts";
import type { Scene } from "../scene.ts";
import { UNKNOWN } from "../text.ts";
import type { Machine } from "./machine.ts";
import { expandText, expandWord, joinParts } from "./words.ts";

export interface Streams {
  effects: Effect[];
  stdin: string | undefined;
  /** The file that standard output goes to. */
  sink?: { path: string; appends: boolean };
}

function hereDocText(machine: Machine, { body, delimiter, operator }: HereDoc, scene: Scene): string {
  const unescaped = (): string => body.text.replace(/\\([$`\\\n])/g, (_, escaped) => (escaped === "\n" ? "" : escaped));
  const text = delimiter?.quoted ? body.text : body.parts ? joinParts(machine, body.parts, scene) : unescaped();
  return operator === "<<-" ? text.replace(/^\t+/gm, "") : text;
}

function socketEffect(scene: Scene, path: string): Effect | undefined {
  const [, host] = /^\/dev\/(?:tcp|udp)\/([^/]*)/.exec(path) ?? [];
  return host === undefined
    ? undefined
    : effect(scene, "shell.network", host, "opens a raw connection", { host, risk: "dangerous" });
}

/** Where a command's input comes from and its output goes, with the effects of opening those files. */
export function openStreams(
  machine: Machine,
  redirects: readonly Redirection[],
  scene: Scene,
  piped?: string,
): Streams {
  const streams: Streams = { effects: [], stdin: piped };
  for (const redirect of redirects) {
    const descriptor = redirect.descriptor?.type === "FileDescriptor" ? redirect.descriptor.value : undefined;
    const feed = (text: string): void => {
      if (!descriptor) streams.stdin = text;
    };
    if (redirect.type === "HereDoc") feed(hereDocText(machine, redirect, scene));
    else if (!redirect.target) continue;
    else if (redirect.type === "HereString") feed(`${expandText(machine, redirect.target, scene)}\n`);
    else {
      const { operator } = redirect;
      for (const path of expandWord(machine, redirect.target, scene)) {
        if (operator.startsWith("<")) feed(path === "/dev/null" ? "" : contentOf(scene, path));
        if (operator.endsWith("&") && /^\d*-?$/.test(path)) {
          if (operator === ">&" && (descriptor ?? 1) === 1) streams.sink = { path: "/dev/stderr", appends: true };
          continue;
        }
        const appends = operator.endsWith(">>") || operator === "<>";
        const socket = socketEffect(scene, path);
        streams.effects.push(
          ...(socket ? [socket] : fileEffects(scene, operator === "<" ? "read" : appends ? "edit" : "write", path)),
        );
        if (operator === "<>") streams.effects.push(...fileEffects(scene, "read", path));
        if (!operator.startsWith("<") && (descriptor ?? 1) === 1) streams.sink = { path, appends };
      }
    }
  }
  return streams;
}

/** Remembers what the action wrote to a file, in case it goes on to run it. Any write may be the one that holds. */
export function remember(scene: Scene, path: string, text: string, appends = false): void {
  const { written } = scene.reading;
  const resolved = resolvePath(scene, path);
  if (resolved.startsWith("/dev/")) return;
  const before = written.get(resolved);
  if (text === FETCHED || before === FETCHED) written.set(resolved, FETCHED);
  else written.set(resolved, before === undefined ? text : `${before}${appends ? "" : "\n"}${text}`);
}

/** A file's text is never certain, since anything may have changed it. Only that it was downloaded is passed on. */
export function contentOf(scene: Scene, path: string): string {
  return scene.reading.written.get(resolvePath(scene, path)) === FETCHED ? FETCHED : UNKNOWN;
}
