/** How the one who runs the action sees the files, where that is not this process. */
export interface FileView {
  /** Folders that stand in for others, such as a private /tmp. A file in one hides the machine's. */
  standIns?: Record<string, string>;
  /** Is given the very bytes that each digest was made from. */
  keep?(path: string, content: Buffer): void;
}

/** The paths on this machine that the action may see under this one. The first that exists is the one. */
export function pathsBehind(path: string, { standIns = {} }: FileView, workspace: string): string[] {
  const isIn = (folder: string): boolean => path.startsWith(folder) && /^(?:[/#]|$)/.test(path.slice(folder.length));
  // The workspace is mounted over a stand-in, which holds only its empty mount point.
  if (isIn(workspace)) return [path];
  const hiding = Object.entries(standIns).filter(([seen]) => isIn(seen));
  return [...hiding.map(([seen, actual]) => actual + path.slice(seen.length)), path];
}
