// What has been spent where there is no server. Hooks run side by side, so each change is a compare-and-swap: it writes
// a new file, and then renames the marker `ID.current`. Only one rename can succeed, and a crash leaves no lock behind.
import { readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { HoldpointError } from "#protocol";
import { type Accounts, chargeCost, type Halt, type Policy, type Question, UNNAMED_SESSION_IDLE_MS } from "#rules";
import { hasCode, ifPresent, readRecord, uniqueId, writeRecord, writeWhole } from "../state.ts";

const MARKER = ".current";
const MOST_TRIES = 200;
/** Longer than any allowance's period. */
const KEPT_MS = 32 * 24 * 3600 * 1000;

function create(folder: string): void {
  const draft = `${folder}-${uniqueId()}`;
  writeRecord(join(draft, "first"), { accounts: {} });
  writeWhole(join(draft, `first${MARKER}`), "");
  try {
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true });
    if (!hasCode(error, "ENOTEMPTY") && !hasCode(error, "EEXIST")) throw error;
  }
}

/** Nothing while another process is replacing them. */
function read(folder: string): { path: string; accounts: Accounts } | undefined {
  const names = ifPresent(() => readdirSync(folder)) ?? [];
  if (names.length === 0) create(folder);
  const marker = names.find((name) => name.endsWith(MARKER));
  if (!marker) return undefined;
  const path = join(folder, marker.slice(0, -MARKER.length));
  const accounts = readRecord<{ accounts: Accounts }>(path)?.accounts;
  return accounts && { path, accounts };
}

function replace(folder: string, old: string, accounts: Accounts): boolean {
  const path = join(folder, uniqueId());
  writeRecord(path, { accounts });
  const isFirst = ifPresent(() => renameSync(old + MARKER, path + MARKER) ?? true) ?? false;
  rmSync(isFirst ? old : path, { force: true });
  return isFirst;
}

function withoutLapsed(accounts: Accounts, now: number): Accounts {
  const live = Object.entries(accounts).filter(([key, { activeAt }]) => {
    const [kind, , session]: string[] = JSON.parse(key);
    return now - activeAt <= (kind === "session" && session === "" ? UNNAMED_SESSION_IDLE_MS : KEPT_MS);
  });
  return Object.fromEntries(live);
}

/** Counts an action's cost, or says which limit has no room for it. `look` counts nothing. */
export function spendCost(state: string, policy: Policy, question: Question, how: "take" | "look"): Halt | undefined {
  const folder = join(state, "costs");
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const stored = read(folder);
    if (!stored) continue;
    const { accounts, halt } = chargeCost(policy, question, withoutLapsed(stored.accounts, question.now.getTime()));
    if (halt || how === "look" || replace(folder, stored.path, accounts)) return halt;
  }
  const next = "Try again. If it fails the same way, remove that folder, which forgets what was spent.";
  throw new HoldpointError("conflict", `The cost could not be counted in ${folder}. ${next}`);
}
