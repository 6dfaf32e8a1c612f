import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { SERVICES } from "../channel.ts";
import { servicePermissions } from "../permissions.ts";
import { Keyring } from "./keyring.ts";
import { createRootSecrets, ROTATION_STEPS, secretsFor } from "./secrets.ts";

const root = await createRootSecrets();
const keyringOf = async (service, secrets = root) => new Keyring((await secretsFor(secrets, service)).keys);
const [policy, gateway, executor] = await Promise.all(["policy", "gateway", "executor"].map((name) => keyringOf(name)));
const permit = { kind: "statement", name: "permit", signers: ["policy"] };

test("a statement verifies only unchanged, as its own kind, from a service that may make it", async () => {
  const signed = policy.sign(permit, { id: "a" });
  expect(executor.verify(permit, signed)).toEqual({ id: "a" });
  expect(executor.verify(permit, { ...signed, payload: '{"id":"b"}' })).toBeUndefined();
  expect(executor.verify({ ...permit, name: "other" }, signed)).toBeUndefined();
  expect(executor.verify(permit, gateway.sign(permit, { id: "a" }))).toBeUndefined();
  const stranger = await keyringOf("policy", await createRootSecrets());
  expect(executor.verify(permit, { ...stranger.sign(permit, { id: "a" }), key: signed.key })).toBeUndefined();
  expect(() => executor.sign(permit, {})).toThrow("no key");
});

test("ciphertext opens only unchanged, and still opens after a new key is added", async () => {
  const sealed = policy.encrypt(Buffer.from("secret"));
  expect(sealed.includes("secret")).toBe(false);
  const rotated = await keyringOf("executor", {
    ...root,
    dataKeys: [...root.dataKeys, ...(await createRootSecrets()).dataKeys],
  });
  expect(rotated.decrypt(sealed).toString()).toBe("secret");
  expect(() => policy.decrypt(rotated.encrypt(Buffer.from("newer")))).toThrow("does not have");
  for (let at = 0; at < sealed.length; at++) {
    const changed = Buffer.from(sealed);
    changed[at] ^= 1;
    expect(() => executor.decrypt(changed)).toThrow();
    expect(() => executor.decrypt(sealed.subarray(0, at))).toThrow();
  }
});

test("no nonce is used twice", () => {
  const sealed = Array.from({ length: 1000 }, () => policy.encrypt(Buffer.from("same")));
  expect(new Set(sealed.map((each) => each.toString("hex"))).size).toBe(sealed.length);
  expect(new Set(sealed.map((each) => executor.decrypt(each).toString()))).toEqual(new Set(["same"]));
});

test.each([0, 1, 3_000_000])("%i bytes come back as they were", (length) => {
  const plain = randomBytes(length);
  expect(executor.decrypt(policy.encrypt(plain)).equals(plain)).toBe(true);
});

test("only the gateway can mint credentials, and neither workflows nor the audit trail can read raw actions", async () => {
  const shares = await Promise.all(SERVICES.map(async (name) => ({ name, ...(await secretsFor(root, name)) })));
  expect(shares.filter(({ issuing }) => issuing).map(({ name }) => name)).toEqual(["gateway"]);
  expect(shares.filter(({ keys }) => keys.data.length === 0).map(({ name }) => name)).toEqual(["approvals", "audit"]);
});

test.each(["$KV.holdpoint_proposals.>", "holdpoint.queue.grants.*"])(
  "only the policy service may write %s",
  (subject) => {
    expect(SERVICES.filter((name) => servicePermissions(name).publish.includes(subject))).toEqual(["policy"]);
  },
);

test("replicas one step apart in a rotation understand each other, and a retired key signs nothing", async () => {
  const { add, use, retire } = ROTATION_STEPS;
  const added = add(root);
  const steps = await Promise.all(
    [root, added, use(added), retire(use(added))].map((each) => keyringOf("policy", each)),
  );
  for (const [index, newer] of steps.slice(1).entries()) {
    for (const [from, to] of [
      [steps[index], newer],
      [newer, steps[index]],
    ]) {
      expect(to.decrypt(from.encrypt(Buffer.from("plain"))).toString()).toBe("plain");
      expect(to.verify(permit, from.sign(permit, 1))).toBe(1);
    }
  }
  const [first, , , last] = steps;
  expect(last.verify(permit, first.sign(permit, 1))).toBeUndefined();
  expect(() => first.decrypt(last.encrypt(Buffer.from("plain")))).toThrow("does not have");
  const checkpoint = { ...permit, signers: ["audit"] };
  expect(last.verify(checkpoint, (await keyringOf("audit")).sign(checkpoint, 1))).toBe(1);
});

test("a step of a rotation is safe to repeat, and refused out of turn", () => {
  const { add, use, retire } = ROTATION_STEPS;
  expect(() => use(root)).toThrow("keys add");
  expect(() => retire(add(root))).toThrow("keys use");
  [add, use, retire].reduce((before, step) => {
    const after = step(before);
    expect(step(after)).toEqual(after);
    return after;
  }, root);
});
