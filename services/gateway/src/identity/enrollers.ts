import type { Person } from "#lifecycle";
import { HoldpointError, isLocalHost, LOCAL_AGENT, type NewAgent } from "#protocol";
import { matchesAny } from "#rules";

const USUAL_SECONDS = 3600;
/** So that revoking an enroller ends all that it has let in within a day. */
const LONGEST_SECONDS = 86_400;

/** The agent as an enroller may add it, or else the refusal. */
export function withinBounds({ name: by, enrols = [] }: Person, wanted: NewAgent): NewAgent | HoldpointError {
  const { name, workspace, ttlSeconds = USUAL_SECONDS } = wanted;
  const refusal = (what: string): HoldpointError =>
    new HoldpointError("forbidden", `${by} is an enroller, and ${what}`);
  if (!matchesAny(enrols, name))
    return refusal(`may only add agents named ${enrols.join(" or ")}. Choose such a name.`);
  if (name === LOCAL_AGENT || isLocalHost(name))
    return refusal(`${name} is one of Holdpoint's own names. Choose another.`);
  if (workspace) return refusal("may not choose a workspace. Leave it out, or ask an operator.");
  if (ttlSeconds > LONGEST_SECONDS) return refusal("may give credentials for 24 hours at most. Shorten --ttl.");
  return { ...wanted, ttlSeconds };
}
