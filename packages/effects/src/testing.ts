import type { Action, Context, Effect, Facts } from "#protocol";
import { classify, openScene } from "./classify.ts";
import type { Scene } from "./scene.ts";
import { type ClassifierSettings, defaultClassifierSettings } from "./settings.ts";
import { EXAMPLE_CONTEXT } from "./spec/examples.ts";

interface Given {
  context?: Context;
  facts?: Facts;
  settings?: Partial<ClassifierSettings>;
}

/** For tests: a scene in /work/app, on the branch "topic". */
export function sceneFor({ context, facts = {}, settings }: Given = {}): Scene {
  return openScene({ ...EXAMPLE_CONTEXT, ...context }, facts, { ...defaultClassifierSettings, ...settings });
}

/** For tests: the effects of an action or a line of shell in that scene. */
export function effectsOf(action: Action | string, given: Given = {}): Effect[] {
  const { context, facts, settings } = sceneFor(given);
  return classify(typeof action === "string" ? { kind: "shell", command: action } : action, context, facts, settings);
}
