import { HoldpointError } from "#protocol";
import { newKeys, type RootSecrets, type RotatingKeys } from "./root.ts";

/** Every replica restarts after each step, so no two that run together disagree about a key. Each is safe to repeat. */
export const ROTATION_STEPS = { add: addKeys, use: useKeys, retire: retireKeys };

const hasStagedKeys = (root: RootSecrets): boolean => root.dataKeys.some(({ staged }) => staged);

function marked({ natsUsers, signingKeys, dataKeys }: RotatingKeys, staged: true | undefined): RotatingKeys {
  const mark = <Key>(keys: Key[]): Key[] => keys.map((key) => ({ ...key, staged }));
  return { natsUsers: mark(natsUsers), signingKeys: mark(signingKeys), dataKeys: mark(dataKeys) };
}

function addKeys(root: RootSecrets): RootSecrets {
  if (hasStagedKeys(root)) return root;
  const added = marked(newKeys(), true);
  return {
    ...root,
    natsUsers: [...root.natsUsers, ...added.natsUsers],
    signingKeys: [...root.signingKeys, ...added.signingKeys],
    dataKeys: [...root.dataKeys, ...added.dataKeys],
  };
}

function useKeys(root: RootSecrets): RootSecrets {
  if (root.dataKeys.length === 1) {
    throw new HoldpointError("conflict", "There are no new keys. Run `holdpoint setup keys add` first.");
  }
  return { ...root, ...marked(root, undefined) };
}

/** Data keys and the audit service's keys stay, since stored records need them. */
function retireKeys(root: RootSecrets): RootSecrets {
  if (hasStagedKeys(root)) {
    throw new HoldpointError("conflict", "The new keys are not in use yet. Run `holdpoint setup keys use` first.");
  }
  const natsUsers = newestOfEach(root.natsUsers, ({ holder }) => holder);
  const retired = root.natsUsers.filter((user) => !natsUsers.includes(user));
  return {
    ...root,
    natsUsers,
    retiredNatsKeys: [...root.retiredNatsKeys, ...retired.map(({ key }) => key)],
    signingKeys: newestOfEach(root.signingKeys, ({ id, signer }) => (signer === "audit" ? id : signer)),
  };
}

function newestOfEach<Key>(keys: Key[], groupOf: (key: Key) => string): Key[] {
  return [...new Map(keys.map((key) => [groupOf(key), key])).values()];
}
