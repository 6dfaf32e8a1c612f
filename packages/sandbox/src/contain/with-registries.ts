import { join } from "node:path";
import { secretsInFile } from "#effects";
import { carryRegistries } from "../gate/registries.ts";
import type { Prepared } from "../prepared.ts";
import { homeOf } from "./environment.ts";
import { mountOf } from "./mounts.ts";

/** Gives a job the executor's registries. What the policy gives it comes first. */
export function withRegistries(prepared: Prepared, executors: NodeJS.ProcessEnv): Prepared {
  const { job, env, layout } = prepared;
  const home = homeOf(env);
  const carried = carryRegistries(home, executors);
  const files = { ...prepared.files };
  for (const [name, text] of Object.entries(carried.files)) {
    const path = join(home, name);
    // Otherwise the action was granted the real file, or the folder that holds it.
    if (mountOf(layout.mounts, path)?.type === "empty") files[path] = text + (files[path] ?? "");
  }
  for (const [path, text] of Object.entries(carried.system))
    if (mountOf(layout.mounts, path)?.type === "read") files[path] ??= text;
  // A token in a registry's path gets no placeholder, which would end up in lock files. So output hides it.
  const inPaths = carried.urls.flatMap(({ origin, pathname }) => secretsInFile("registry", `url=${origin}${pathname}`));
  const secrets = [...job.secrets, ...inPaths.map(({ value }) => value)];
  const credentials = { ...job.credentials, brokered: [...job.credentials.brokered, ...carried.brokered] };
  return { ...prepared, files, env: { ...carried.variables, ...env }, job: { ...job, credentials, secrets } };
}
