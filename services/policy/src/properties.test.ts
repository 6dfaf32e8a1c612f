// Two replicas of the policy service, with the real lifecycle and ledger, on a bus whose writes fail and repeat.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import {
  agentNewsQueue,
  ballotsBucket,
  claimsQueue,
  classifiedQueue,
  Keyring,
  messageTo,
  outcomesQueue,
  peopleBucket,
  policyBucket,
  RetryLater,
  reviewsQueue,
  voteStatement,
} from "#bus";
import { describeProposal, phaseOf, recordKey, requestDigest } from "#lifecycle";
import { actionDigest, isFinal } from "#protocol";
import { seeded } from "../../../test/chaos/random.ts";
import { MemoryNats } from "../../../test/support/memory-bus.ts";
import { serveAdmission } from "./admission.ts";
import { serveAgentRequests } from "./agent-requests.ts";
import { serveApprovals } from "./approvals.ts";
import { serveExecutors } from "./executors.ts";
import { Ledger } from "./ledger.ts";
import { openDependencies } from "./service.ts";
import { sweep } from "./stops.ts";
import { reviewOverdue } from "./watchdog.ts";

const BUDGET = 4;
const POLICY = JSON.stringify({
  limits: { maxRepeatedFailures: 0, budgets: [{ max: BUDGET, per: "30 days" }] },
  approvals: { max_pending: 2 },
});
const COMMANDS = ["touch notes", "rm -rf data", "rm -rf data", "kubectl delete pod api", "sudo reboot"];
const IDS = ["a", "b", "c", "d", "e", "f"];
const context = { workspace: "/w", cwd: "/w", home: "/home/dev" };

const pair = generateKeyPairSync("ed25519");
const [privateKey, publicKey] = [
  pair.privateKey.export({ type: "pkcs8", format: "pem" }),
  pair.publicKey.export({ type: "spki", format: "pem" }),
];
const keyring = new Keyring({
  signing: { id: "k", privateKey },
  verifying: [{ id: "k", signer: "gateway", publicKey }],
  data: [{ id: "d", key: randomBytes(32).toString("base64") }],
});

async function startReplica(nats) {
  const dependencies = await openDependencies({ bus: nats.connect(), keyring, env: {}, stateDir: "/state" });
  const { proposals } = dependencies;
  proposals.waitFor = (ref) => proposals.get(ref);
  proposals.pending = () => Promise.all(nats.values("pending").map((ref) => proposals.get(ref)));
  const ledger = await Ledger.open(dependencies, { isOn: false, over: async () => {}, endsWithin: async () => true });
  const handlers = {
    stop_endings: ({ stop, ...ref }, delivery) => ledger.apply(ref, delivery, { type: "stop", stop }),
  };
  ledger.serve = async (queue, handler) => Object.assign(handlers, { [queue.name]: handler });
  for (const serve of [serveApprovals, serveExecutors, serveAgentRequests]) await serve(dependencies, ledger);
  await serveAdmission(dependencies, ledger, async () => {});
  return { ...dependencies, ledger, handlers };
}

/** The agents, approvers and executor around the service. */
class Fleet {
  /** Each task that an executor was let begin. */
  runs = [];
  #votes = 0;
  #proposals = new Map();

  static async start(seed) {
    const fleet = new Fleet();
    const nats = new MemoryNats(seeded(seed));
    await nats.store(policyBucket).put("active", { text: POLICY, path: "/policy.json" });
    await nats.store(peopleBucket).put("ana", { name: "ana", roles: ["approver"], revoked: false });
    const replicas = [await startReplica(nats), await startReplica(nats)];
    return Object.assign(fleet, {
      nats,
      replicas,
      service: replicas[0],
      seal: (value) => replicas[0].proposals.vault.seal(value),
    });
  }

  record = (id) => this.nats.values("proposals").find((record) => record.id === id);
  #post = (queue, body, onReply) => this.nats.messages.push({ ...messageTo(queue, body), onReply });

  async propose({ id, command, execute }) {
    if (!this.#proposals.has(id)) this.#proposals.set(id, { action: { kind: "shell", command }, execute });
    const proposal = this.#proposals.get(id);
    const policy = this.service.policy.current;
    const detail = await this.seal(
      describeProposal(policy, { agent: "bot", proposal, context, facts: {}, guardedPaths: [] }),
    );
    const digest = actionDigest({ agent: "bot", context, ...proposal });
    this.#post(classifiedQueue, { agent: "bot", id, digest, receivedAt: Date.now(), policyHash: policy.hash, detail });
  }

  async vote({ id, choice }) {
    const record = this.record(this.record(id)?.approval?.joined ?? id);
    if (!record?.approval) return;
    const ref = { agent: "bot", id: record.id };
    const action = choice === "modify" ? await this.seal({ kind: "shell", command: "rm -rf logs" }) : undefined;
    const how = choice === "grant" ? { choice: "approve", grant: { uses: 1 } } : { choice, action };
    const vote = {
      ...ref,
      ...how,
      voteId: `vote${this.#votes++}`,
      voter: "ana",
      channel: "api",
      time: new Date().toISOString(),
    };
    const signed = keyring.sign(voteStatement, { ...vote, digest: requestDigest(record) });
    await this.nats.store(ballotsBucket).update(recordKey(ref), (box = []) => [...box, signed]);
    this.#post(reviewsQueue, ref);
  }

  async report({ id }) {
    const result = await this.seal({ exitCode: 0, stdout: "", stderr: "" });
    this.#post(agentNewsQueue, { agent: "bot", id, type: "report", result, outputHash: "" });
  }

  cancel = ({ id }) => this.#post(agentNewsQueue, { agent: "bot", id, type: "cancel" });
  stop = () => this.service.stops.stop({ agent: "bot", kind: "stop", by: "ana" }).then(() => sweep(this.service));
  resume = () => this.service.stops.resume({ agent: "bot" }, "ana");

  wait({ ms }) {
    vi.setSystemTime(Date.now() + ms);
    if (ms > 120_000) this.nats.forgetMessageIds();
  }

  /** Every copy of a permit is claimed by a run of its own, as two executors would. */
  #execute({ payload }) {
    const { agent, id, digest, serial, task } = JSON.parse(payload);
    const run = `run${this.nats.random()}`;
    let hasBegun = false;
    this.#post(claimsQueue, { agent, id, digest, serial, run }, async (reply) => {
      if (reply.run !== run || hasBegun) return;
      hasBegun = true;
      this.runs.push({ id, task, serial });
      const result = await this.seal({ exitCode: 0, stdout: "", stderr: "" });
      const changes = {
        digest: "c",
        impact: { summary: "" },
        effects: await this.seal([]),
        changes: await this.seal({}),
      };
      const held = task === "apply" || this.nats.random() < 0.3 ? undefined : changes;
      this.#post(outcomesQueue, { agent, id, run, type: "finished", exitCode: 0, result, outputHash: "", held });
    });
  }

  async #handle(message, isRepeat) {
    const queue = message.subject.split(".")[2];
    if (queue === "grants") return this.#execute(message.body);
    const { handlers } = this.replicas[Math.floor(this.nats.random() * 2)];
    const reply = await handlers[queue]?.(message.body, { id: message.id, isRepeat, afterReply() {} });
    await message.onReply?.(reply);
  }

  /** Hands out some messages at once, in any order. Some go to two replicas, and one comes again if either fails. */
  async deliver({ share, failureRate }) {
    const { nats } = this;
    nats.failureRate = failureRate;
    const picked = nats.messages.filter(() => nats.random() < share);
    const copies = picked.filter(() => nats.random() < failureRate);
    const again = new Set();
    const handle = async (message) => {
      const isRepeat = message.wasDelivered ?? false;
      message.wasDelivered = true;
      try {
        await this.#handle(message, isRepeat);
        if (nats.random() < failureRate) again.add(message);
      } catch (error) {
        again.add(message);
        if (error instanceof RetryLater) this.wait({ ms: error.delayMs });
        else if (!error.message.startsWith("The write")) throw error;
      }
    };
    await Promise.all([...picked, ...copies].map(handle));
    // A write that was under way when another failed must land before the next round.
    await new Promise((resolve) => setImmediate(resolve));
    nats.messages.splice(
      0,
      Infinity,
      ...nats.messages.filter((message) => again.has(message) || !picked.includes(message)),
    );
    nats.failureRate = 0;
  }

  async drain() {
    for (let round = 0; this.nats.messages.length > 0; round++) {
      expect(round, "the queues never empty").toBeLessThan(300);
      await this.deliver({ share: 1, failureRate: 0 });
    }
  }

  /** Lets the backstop and the watchdog end whatever is left. */
  async leave() {
    for (let day = 0; day < 8 && this.nats.values("proposals").some(({ state }) => !isFinal(state)); day++) {
      this.wait({ ms: 86_400_000 });
      await reviewOverdue(this.service);
      for (const ref of this.nats.values("proposals"))
        await this.service.ledger.apply(ref, { id: `visit${day}` }, { type: "visit", periodMs: 3_600_000 });
      await this.drain();
    }
  }
}

const id = fc.constantFrom(...IDS);
const move = (weight, name, fields = {}) => ({ weight, arbitrary: fc.record({ name: fc.constant(name), ...fields }) });
const moves = fc.array(
  fc.oneof(
    move(10, "propose", { id, command: fc.constantFrom(...COMMANDS), execute: fc.boolean() }),
    move(10, "vote", { id, choice: fc.constantFrom("approve", "approve", "grant", "reject", "modify") }),
    move(2, "report", { id }),
    move(2, "cancel", { id }),
    move(1, "stop"),
    move(3, "resume"),
    move(2, "wait", { ms: fc.constantFrom(1000, 61_000, 600_000) }),
    move(20, "deliver", { share: fc.constantFrom(0.5, 1), failureRate: fc.constantFrom(0, 0.1, 0.3) }),
  ),
  { minLength: 20, maxLength: 70, size: "max" },
);

const idsOf = (items) => items.map((item) => item.id).sort();

function expectSharedStateToMatch({ nats }) {
  const inState = (state) => idsOf(nats.values("proposals").filter((record) => record.state === state));
  expect(idsOf(nats.values("pending")), "the pending index").toEqual(inState("pending"));
  expect(idsOf(nats.values("running")), "the running index").toEqual(inState("running"));
  const waiting = nats.values("seats").flatMap((slots) => slots.filter(({ answered }) => !answered));
  expect(idsOf(waiting), "the request slots").toEqual(inState("pending"));
}

function expectOneEndingEach({ nats, runs }) {
  const events = [...nats.events.values()];
  let wentAhead = 0;
  for (const { id, state } of nats.values("proposals")) {
    const versions = nats.history
      .filter(({ bucket, value }) => bucket === "proposals" && value.id === id)
      .map(({ value }) => value);
    expect(versions.filter((version) => isFinal(version.state)).map((version) => version.state)).toEqual([state]);
    const own = (type) => events.filter((event) => event.proposalId === id && event.type === type);
    expect(own("proposed")).toHaveLength(1);
    expect(own("ended").map(({ data }) => data.state)).toEqual([state]);
    const claims = versions.filter(({ execution }) => execution?.run && execution.task !== "apply");
    expect(own("started")).toHaveLength(new Set(claims.map(({ execution }) => execution.run)).size);

    const ran = runs.filter((run) => run.id === id);
    expect(new Set(ran.map(({ serial }) => serial)).size, "one run for each permit").toBe(ran.length);
    expect(ran.filter(({ task }) => task === "apply").length).toBeLessThanOrEqual(1);
    const permitted = versions.filter((version) => ["allowed", "approved"].includes(phaseOf(version)));
    const digests = new Set(permitted.map(({ digest }) => digest));
    expect(ran.filter(({ task }) => task === "run").length, "one run for each action").toBeLessThanOrEqual(
      digests.size,
    );
    if (versions.some(({ state }) => state === "approved")) expect(own("approved")).toHaveLength(1);
    wentAhead += digests.size;
  }
  const used = nats.values("accounts").flatMap((account) => Object.values(account.used).flat());
  expect(
    used.reduce((sum, [, amount]) => sum + amount, 0),
    "the budget",
  ).toBe(wentAhead);
  expect(wentAhead).toBeLessThanOrEqual(BUDGET);
  for (const { grant, used } of nats.values("standing_grants"))
    expect(used, "a grant's uses").toBe(
      events.filter(({ type, data }) => type === "grant_used" && data.grant === grant.id).length,
    );
}

afterEach(() => vi.useRealTimers());

test("whatever fails or repeats, each proposal ends once, runs once, and leaves nothing wrong behind", async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(fc.nat(), moves, async (seed, plan) => {
      vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2030-01-01") });
      const fleet = await Fleet.start(seed);
      for (const { name, ...fields } of plan) await fleet[name](fields);
      await fleet.drain();
      expectSharedStateToMatch(fleet);
      await fleet.leave();
      expectSharedStateToMatch(fleet);
      expectOneEndingEach(fleet);
      for (const { type, data } of fleet.nats.events.values()) seen.add(type === "ended" ? data.state : type);
    }),
    {
      seed: Number(process.env.PROPERTY_SEED ?? 1),
      numRuns: Number(process.env.PROPERTY_RUNS ?? 300),
      endOnFailure: true,
    },
  );
  const paths = "joined modified grant_used rehearsed succeeded rejected blocked cancelled expired unknown";
  expect([...seen]).toEqual(expect.arrayContaining(paths.split(" ")));
}, 600_000);

test("a repeat that is never stored gives back the approval that it claimed", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2030-01-01") });
  const fleet = await Fleet.start(1);
  const proposal = { command: "rm -rf data", execute: false };
  await fleet.propose({ id: "first", ...proposal });
  await fleet.drain();
  await fleet.vote({ id: "first", choice: "approve" });
  await fleet.drain();
  await fleet.propose({ id: "repeat", ...proposal });
  fleet.nats.refusedBucket = "proposals";
  await fleet.deliver({ share: 1, failureRate: 0 });
  expect(fleet.nats.values("handouts")).toEqual(["repeat"]);
  fleet.nats.refusedBucket = undefined;
  fleet.wait({ ms: 61_000 });
  await fleet.drain();
  await fleet.propose({ id: "later", ...proposal });
  await fleet.drain();
  expect(["repeat", "later"].map((id) => fleet.record(id).state)).toEqual(["blocked", "approved"]);
});

test("a request that is never stored gives back its slot, also where its proposal is then allowed", async () => {
  const fleet = await Fleet.start(1);
  await fleet.propose({ id: "a", command: "kubectl delete pod api", execute: false });
  fleet.nats.refusedBucket = "proposals";
  await fleet.deliver({ share: 1, failureRate: 0 });
  expect(fleet.nats.values("seats")).toMatchObject([[{ id: "a" }]]);
  fleet.nats.refusedBucket = undefined;
  await fleet.nats.store(policyBucket).put("active", { text: "safety: { level: permissive }", path: "/policy.yaml" });
  await fleet.drain();
  expect([fleet.record("a").state, fleet.nats.values("seats")]).toEqual(["allowed", [[]]]);
});
