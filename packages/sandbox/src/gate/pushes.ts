import { type Traffic, UNSEEN } from "#protocol";

const UNKNOWN = [{ ref: UNSEEN, deletes: false }];

/** The refs that a git push would update, from the start of its body. They are unknown unless the whole list is there. */
export function pushesIn(url: URL, body: Buffer): Traffic["pushes"] {
  if (!url.pathname.endsWith("/git-receive-pack")) return undefined;
  const pushes: NonNullable<Traffic["pushes"]> = [];
  for (let at = 0; pushes.length <= 100; ) {
    const size = body.toString("latin1", at, at + 4);
    if (size === "0000") return pushes.length > 0 || body.length === 4 ? pushes : UNKNOWN;
    const end = at + Number.parseInt(size, 16);
    const line = body.toString("utf8", at + 4, end);
    const [, tip, ref] = /^[\da-f]{40,64} ([\da-f]{40,64}) ([^\0\n]{1,256})(?:[\0\n]|$)/.exec(line) ?? [];
    if (tip && ref) pushes.push({ ref, deletes: /^0+$/.test(tip) });
    else if (!line.startsWith("shallow ")) return UNKNOWN;
    at = end;
  }
  return UNKNOWN;
}
