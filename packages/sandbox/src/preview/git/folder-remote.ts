import { join, resolve } from "node:path";
import { isWithin } from "#protocol";
import type { Mount } from "../../contain/mounts.ts";
import { resolved } from "../../paths.ts";
import { OutOfScope, type Task } from "../system.ts";

/** Shows a remote that is a bare repository on this machine. Its hooks and settings stay as they are. */
export function mountsFor({ paths }: Task, repository: string, url: string, type: "read" | "write"): Mount[] {
  if (/^[^/]+:/.test(url) && !url.startsWith("file://")) return [];
  const path = resolve(repository, url.replace(/^file:\/\//, ""));
  const source = resolved(path);
  const overlaps = (other: string): boolean => isWithin(source ?? path, other) || isWithin(other, source ?? path);
  const has = (name: string): boolean => resolved(join(source ?? path, name)) === join(source ?? path, name);
  const isBare = source && !source.endsWith("/.git") && ["HEAD", "objects", "refs", "config"].every(has);
  if (paths.own.some(overlaps)) throw new OutOfScope("The remote lies in the workspace.");
  if (!isBare || paths.hidden.some(overlaps))
    throw new OutOfScope(`${path} is not a bare repository that the executor can reach.`);
  const fixed = ["config", "hooks"].filter(has);
  return [
    { type, path, source },
    ...fixed.map((name): Mount => ({ type: "read", path: join(path, name), source: join(source, name) })),
  ];
}
