import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { actionDigest, FINAL_STATES } from "#protocol";
import { charge, newAccount, parsePolicy, termsOfElevation } from "#rules";
import {
  describeProposal,
  elevationProposal,
  isNeed,
  keyOf,
  liftOf,
  MOVES,
  phaseOf,
  requestDigest,
  step,
} from "./index.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const MINUTE = 60_000;
const context = { workspace: "/w", cwd: "/w", home: "/home/dev" };
const policy = (settings) => parsePolicy(JSON.stringify(settings), "policy.json");
const everything = (verdict) => policy({ rules: [{ id: "all", match: { kind: "*" }, verdict }] });
const route = (terms) => policy({ approvals: { routes: [{ id: "team", ...terms }] } });
const person = (name) => ({ name, roles: ["approver"], tokenHash: "", revoked: false });
const sealed = (value) => ({ inline: JSON.stringify(value) });
const stop = { agent: "bot", kind: "stop", by: "operator", since: "2030-01-01T00:00:00.000Z" };

/** One input, with what the world is like when it comes. Any other key of `world` answers the need of that name. */
function apply(record, { input, at = 0, policy: given = policy({}), people = ["ana", "ben"], ...world }) {
  const now = START + at;
  const answers = new Map();
  const usual = {
    open: (need) => JSON.parse(need.sealed.inline),
    seal: (need) => sealed(need.value),
    people: () => people.map(person),
    facts: () => ({}),
    slot: () => ({ type: "own", isLast: false }),
    charge: ({ meters, ticket, how }) => charge(newAccount(now), meters, { ticket, now }, how),
    claim: () => true,
    elevation: () => true,
    alert: () => true,
    secretRead: () => false,
    failureStreak: () => 1,
  };
  for (;;) {
    const result = step(record, input(record, given, now), {
      now,
      policy: given,
      guardedPaths: [],
      agent: {},
      stops: world.stops ?? [],
      tightened: false,
      enrolment: world.enrolment ?? "first",
      elevations: world.elevations ?? [],
      people: usual.people,
      grants: () => world.grants ?? [],
      acceptsKey: () => true,
      barToRehearsal: () => (world.rehearses ? undefined : "It cannot be tried."),
      answers,
    });
    if (!isNeed(result) || result.need === "wait") return result;
    answers.set(keyOf(result), result.need in world ? world[result.need] : usual[result.need](result));
  }
}

const after = (...moves) => moves.flat().reduce((record, move) => apply(record, move).record, undefined);

function admit(
  command,
  { execute = false, id = "p", facts = {}, action = { kind: "shell", command }, isLate, ...world } = {},
) {
  const input = (_record, given) => {
    const detail = describeProposal(given, {
      agent: "bot",
      proposal: { action, execute },
      context,
      facts,
      guardedPaths: [],
    });
    const digest = actionDigest({ agent: "bot", action, context, execute });
    const classified = { agent: "bot", id, digest, receivedAt: START, policyHash: given.hash, detail: sealed(detail) };
    return { type: "admit", classified, detail, traceId: "t", isLate };
  };
  return { input, ...world };
}

const ballot = (record, choice, voter, more) => ({
  agent: "bot",
  id: record.id,
  voteId: `${voter}-${record.approval.receipts.length}`,
  voter,
  channel: "api",
  choice,
  time: new Date(START).toISOString(),
  digest: requestDigest(record),
  ...more,
});
const on = (make) => (world) => ({ input: make, ...world });
const permitOf = ({ digest, execution }) => ({ digest, serial: execution.serial });
const vote = (choice, more, voter = "ana") =>
  on((record) => ({ type: "vote", votes: [ballot(record, choice, voter, more)] }));
const [approve, reject] = [vote("approve"), vote("reject")];
const edit = (command) => vote("modify", { action: sealed({ kind: "shell", command }) });
const claim = on((record) => ({ type: "claim", permit: permitOf(record), run: "r" }));
const recheck = on((record) => ({
  type: "recheck",
  facts: { kubeContext: "other" },
  permit: record.execution && permitOf(record),
}));
const outcome = (what) => on(() => ({ type: "outcome", outcome: { run: "r", ...what } }));
const result = (exitCode) => sealed({ exitCode, stdout: "printed", stderr: "" });
const finished = (exitCode, more) =>
  outcome({ type: "finished", exitCode, result: result(exitCode), outputHash: "h", ...more });
const effect = (kind, risk, count) => ({
  kind,
  risk,
  count,
  target: "/w/data",
  scope: "workspace",
  network: false,
  why: "acts",
});
const changed = (kind, risk) =>
  finished(0, {
    held: {
      digest: "c",
      impact: { summary: "Changes" },
      effects: sealed([effect(kind, risk, 1)]),
      changes: sealed({}),
    },
  });
const [wrote, destroyed] = [changed("filesystem.write", "warning"), changed("filesystem.delete", "dangerous")];
const counted = (rows) =>
  outcome({
    type: "previewed",
    maxRows: 10,
    preview: {
      digest: `${rows} rows`,
      impact: { summary: `Changes ${rows} rows`, undoable: true },
      effects: sealed([effect("database.write", "warning", rows)]),
      changes: sealed({}),
    },
  });
const unpreviewed = outcome({ type: "unpreviewed", why: "It timed out." });
const tick = on((_record, _policy, readAt) => ({ type: "tick", votes: [], readAt }));
const report = (exitCode) => on(() => ({ type: "report", result: result(exitCode), outputHash: "h" }));
const settle = on(() => ({ type: "settle" }));
const [cancel, abandon] = ["cancel", "abandon"].map((type) => on(() => ({ type })));
const stopped = on(() => ({ type: "stop", stop }));
const visit = (at) => on(() => ({ type: "visit", periodMs: 60 * MINUTE }))({ at });

const [HARMLESS, RISKY] = ["touch notes", "kubectl delete pod api"];
const asked = { facts: { kubeContext: "first" } };
const [blocks, allows, nobody] = [{ policy: everything("block") }, { policy: everything("allow") }, { people: [] }];
const [rehearses, underStop] = [{ rehearses: true }, { stops: [stop] }];
const [lenient, pair] = [{ policy: route({ fallback: "allow" }) }, { policy: route({ quorum: 2 }) }];
const noRoom = { policy: policy({ limits: { budgets: [{ kind: "infra.delete", max: 0, per: "1h" }] } }) };
const late = { at: 31 * MINUTE };
const previewing = [admit(RISKY, { execute: true, ...rehearses }), claim()];
const shown = (rows) => [...previewing, counted(rows)(), approve(), claim()];

const allowed = [admit(HARMLESS)];
const pending = [admit(RISKY, asked)];
const approved = [...pending, approve()];
const executed = {
  allowed: [admit(HARMLESS, { execute: true })],
  pending: [admit(RISKY, { ...asked, execute: true })],
  /** As a standing grant leaves it: allowed, although it would ask. */
  granted: [admit(RISKY, { ...asked, ...allows, execute: true })],
};
executed.approved = [...executed.pending, approve()];
const rehearsing = [admit("rm -rf data", { execute: true, ...rehearses })];
const rehearsed = [...rehearsing, claim()];
const running = [...executed.allowed, claim()];
const applying = [...running, wrote(), claim()];
const sql = [
  admit("", { execute: true, action: { kind: "sql", statement: "INSERT INTO t VALUES (1)" }, ...allows }),
  claim(),
];
const frozen = {
  policy: policy({ rules: [{ id: "freeze", match: { kind: "infra.*" }, verdict: "block", stop: "agent" }] }),
};
const elevate = (world) =>
  on((_record, given) => {
    const request = {
      agent: "bot",
      rules: ["freeze"],
      routes: ["default"],
      place: { context: "first" },
      seconds: 600,
      reason: "Down",
    };
    const terms = termsOfElevation(frozen.policy, request, { name: "ben", isOperator: true });
    const detail = elevationProposal(given, { ...terms, enrolment: "first" });
    const classified = {
      agent: "bot",
      id: "e",
      digest: "d",
      receivedAt: START,
      policyHash: given.hash,
      detail: sealed(detail),
    };
    return { type: "admit", classified, detail, traceId: "t" };
  })({ ...frozen, ...world });
const PHASES = { allowed, pending, approved, rehearsing, running, applying };

const earlier = (...moves) => ({
  slot: { type: "shared", with: "first", isItsEdit: false },
  record: { ...after(...moves), id: "first" },
});
const joined = [admit(RISKY, { ...asked, ...earlier(pending) })];
const joinedRun = [admit(RISKY, { ...asked, execute: true, ...earlier(executed.pending) })];
const firstEnded = (moves, world) => settle({ ...earlier(moves), at: 1000, ...world });
const revisedFiveTimes = (moves, ...back) => [...moves, ...Array.from({ length: 5 }, () => back).flat()];
let contexts = 0;
const recheckAnew = (world) => {
  const facts = { kubeContext: `other${contexts++}` };
  return on((record) => ({ type: "recheck", facts, permit: record.execution && permitOf(record) }))(world);
};

// What happens · given these moves · when this comes · then this phase, these events, and these commands at least.
const remnant = {
  agent: "builder",
  id: "lost",
  digest: "d",
  execute: true,
  summary: "ls",
  verdict: "allow",
  risk: "safe",
};
const reconciled = (more = {}) => on(() => ({ type: "reconcile", isCurrent: false, remnant, ...more }))();

const CASES = [
  ["a harmless action is allowed", [], admit(HARMLESS), "allowed", "proposed decided", ""],
  ["one for the executor gets a permit", [], executed.allowed[0], "allowed", "proposed decided", "permit"],
  ["a risky one opens a request", [], pending[0], "pending", "proposed decided requested", "workflow notify index"],
  ["a risky change to files is rehearsed first", [], rehearsing[0], "rehearsing", "proposed decided", "permit index"],
  ["a repeat joins the open request", [], joined[0], "pending", "proposed decided joined", "settle index"],
  [
    "a repeat takes an approval that nobody heard",
    [],
    admit(RISKY, earlier(approved)),
    "approved",
    "proposed decided joined approved",
    "settle",
  ],
  [
    "a repeat takes a rejection too",
    [],
    admit(RISKY, earlier(pending, reject())),
    "rejected",
    "proposed decided joined ended",
    "settle",
  ],
  [
    "a question that nobody can answer is rejected",
    [],
    admit(RISKY, nobody),
    "rejected",
    "proposed decided alert ended",
    "release",
  ],
  ["a rule blocks", [], admit(HARMLESS, blocks), "blocked", "proposed decided ended", "release"],
  ["a stop blocks", [], admit(HARMLESS, underStop), "blocked", "proposed decided ended", ""],
  [
    "a spent budget blocks before anyone is asked",
    [],
    admit(RISKY, noRoom),
    "blocked",
    "proposed decided alert ended",
    "release",
  ],
  [
    "a flood of requests is blocked",
    [],
    admit(RISKY, { slot: { type: "full" } }),
    "blocked",
    "proposed decided ended",
    "release",
  ],
  [
    "one whose agent has stopped waiting is blocked",
    [],
    admit(HARMLESS, { isLate: true }),
    "blocked",
    "proposed decided ended",
    "release",
  ],

  ...Object.entries({ allowed: executed.allowed, approved: executed.approved }).flatMap(([name, given]) => [
    [`an executor claims an ${name} run`, given, claim(), "running", "started", "index"],
    [`a stop meets the claim on an ${name} run`, given, claim(underStop), "blocked", "decided ended", ""],
    [`no executor takes an ${name} run`, given, visit(60 * MINUTE), "expired", "ended", ""],
    [`an ${name} run cannot be handled`, given, abandon(), "failed", "ended", ""],
  ]),
  ["allowed changes are claimed", [...running, wrote()], claim(), "applying", "", "index"],
  ["approved changes are claimed", [...rehearsed, destroyed(), approve()], claim(), "applying", "", "index"],
  ...Object.entries({ allowed, approved }).flatMap(([name, given]) => [
    [`the agent reports that an ${name} action worked`, given, report(0)(), "succeeded", "reported ended", "endStreak"],
    [`the agent reports that an ${name} action failed`, given, report(1)(), "failed", "reported ended", ""],
    [`the agent never reports on an ${name} action`, given, visit(60 * MINUTE), "unknown", "ended", ""],
    [`the report on an ${name} action cannot be handled`, given, abandon(), "unknown", "ended", ""],
  ]),
  [
    "a third like failure pauses the session",
    allowed,
    report(1)({ failureStreak: 3 }),
    "failed",
    "reported ended",
    "stop",
  ],

  ...Object.entries({ granted: executed.granted, approved: executed.approved }).flatMap(([name, given]) => [
    [`a ${name} run changes, and is now allowed`, given, recheck(allows), "allowed", "revised decided", "permit"],
    [`a ${name} run changes, and asks`, given, recheck(), "pending", "revised decided requested", "workflow notify"],
    [`a ${name} run changes, and is rehearsed`, given, recheck(rehearses), "rehearsing", "revised decided", "permit"],
    [
      `a ${name} run changes, with nobody to ask`,
      given,
      recheck(nobody),
      "rejected",
      "revised decided alert ended",
      "",
    ],
    [`a ${name} run changes, and is blocked`, given, recheck(blocks), "blocked", "revised decided ended", ""],
  ]),
  [
    "a granted run changes a sixth time",
    revisedFiveTimes(executed.granted, recheck(allows)),
    recheck(allows),
    "cancelled",
    "revised ended",
    "",
  ],
  [
    "an approved run changes a sixth time",
    revisedFiveTimes(executed.approved, recheck(), approve()),
    recheck(),
    "cancelled",
    "revised ended",
    "",
  ],
  [
    "an agent's own approved action changes",
    approved,
    recheckAnew(),
    "pending",
    "revised decided requested",
    "workflow settle",
  ],
  [
    "it changes into one that was approved unheard",
    approved,
    recheckAnew(earlier(approved)),
    "approved",
    "revised decided joined approved",
    "settle",
  ],

  ["one of two votes comes", [admit(RISKY, pair)], approve(pair), "pending", "voted", "notify index"],
  ["a stranger's vote is refused", pending, vote("approve", {}, "eve")(), "pending", "voted", ""],
  [
    "the quorum approves",
    [admit(RISKY, pair), approve(pair)],
    vote("approve", {}, "ben")(pair),
    "approved",
    "voted approved",
    "settle notify index",
  ],
  [
    "an approval brings a standing grant",
    [admit("rm -rf data")],
    vote("approve", { grant: { uses: 2 } })(),
    "approved",
    "voted grant_given approved",
    "saveGrant",
  ],
  ["an approver rejects", pending, reject(), "rejected", "voted ended", "settle notify index"],
  [
    "the policy has come to block what is approved",
    pending,
    approve(blocks),
    "blocked",
    "voted decided ended",
    "notify",
  ],
  ["no approval passes a budget", pending, approve(noRoom), "blocked", "voted decided alert ended", "release"],
  [
    "an edit that asks waits again",
    pending,
    edit("rm -rf data")(),
    "pending",
    "voted modified requested",
    "workflow notify",
  ],
  [
    "a harmless edit is offered to an agent that runs its own",
    pending,
    edit(HARMLESS)(),
    "rejected",
    "voted modified ended",
    "",
  ],
  ["the executor runs a harmless edit", executed.pending, edit(HARMLESS)(), "allowed", "voted modified", "permit"],
  [
    "the executor rehearses a risky edit",
    [...rehearsed, destroyed()],
    edit("rm -rf logs")(rehearses),
    "rehearsing",
    "voted modified",
    "discard permit",
  ],

  [
    "a reminder is due",
    [admit(RISKY, { policy: route({ remind_every: "5m" }) })],
    tick({ at: 5 * MINUTE }),
    "pending",
    "reminded",
    "notify",
  ],
  [
    "an escalation is due",
    [admit(RISKY, { policy: route({ users: "ana", escalation: [{ after: "5m", users: "ben" }] }) })],
    tick({ at: 5 * MINUTE }),
    "pending",
    "escalated",
    "notify",
  ],
  ["nobody answers", pending, tick(late), "expired", "ended", "settle notify index"],
  [
    "nobody answers, and the route then allows",
    [admit(RISKY, lenient)],
    tick({ ...late, ...lenient }),
    "approved",
    "approved",
    "settle",
  ],
  [
    "the fallback allows an edit",
    [admit(RISKY, lenient), edit("rm -rf data")(lenient)],
    tick({ ...late, ...lenient }),
    "rejected",
    "approved ended",
    "",
  ],
  [
    "the fallback meets a stop",
    [admit(RISKY, lenient)],
    tick({ ...late, ...lenient, ...underStop }),
    "blocked",
    "decided ended",
    "",
  ],

  ["the request that it joined is approved", joined, firstEnded(approved), "approved", "approved", "settle"],
  ["another has used that approval", joined, firstEnded(approved, { claim: false }), "cancelled", "ended", ""],
  [
    "it came after the answer, and the repeat that it followed has used that",
    joined,
    firstEnded([...joined, firstEnded(approved)], { claim: false, at: 2000, slot: { type: "own" } }),
    "pending",
    "requested",
    "workflow",
  ],
  [
    "it came after the deadline, and the repeat that it followed has expired",
    joined,
    firstEnded([...joined, firstEnded([...pending, tick(late)])], { at: 2000, slot: { type: "own" } }),
    "pending",
    "requested",
    "workflow",
  ],
  ["the request that it joined is rejected", joined, firstEnded([...pending, reject()]), "rejected", "ended", ""],
  ["the request that it joined expires", joined, firstEnded([...pending, tick(late)]), "expired", "ended", ""],
  ["the request that it joined is blocked", joined, firstEnded([...pending, approve(blocks)]), "blocked", "ended", ""],
  [
    "that request is withdrawn, so it asks alone",
    joined,
    firstEnded([...pending, cancel()], { slot: { type: "own" } }),
    "pending",
    "requested",
    "workflow",
  ],
  [
    "that request is withdrawn, and it no longer asks",
    joined,
    firstEnded([...pending, cancel()], allows),
    "allowed",
    "decided",
    "index",
  ],
  [
    "the run that it joined succeeds",
    joinedRun,
    firstEnded([...executed.approved, claim(), finished(0)()]),
    "succeeded",
    "ended",
    "",
  ],
  [
    "the run that it joined fails",
    joinedRun,
    firstEnded([...executed.approved, claim(), finished(1)()]),
    "failed",
    "ended",
    "",
  ],
  [
    "the run that it joined is lost",
    joinedRun,
    firstEnded([...executed.approved, claim(), outcome({ type: "lost" })()]),
    "unknown",
    "ended",
    "",
  ],
  [
    "a repeat has taken its approval",
    approved,
    on(() => ({ type: "settle", usedBy: "second" }))(),
    "cancelled",
    "ended",
    "",
  ],
  ["a waiting request cannot be handled", pending, abandon(), "failed", "ended", "workflow notify index"],

  ["a rehearsal is claimed", rehearsing, claim(), "rehearsing", "started", ""],
  ["a stop meets the claim on a rehearsal", rehearsing, claim(underStop), "blocked", "decided ended", "index"],
  ["a rehearsal's executor is lost", rehearsed, outcome({ type: "lost" })(), "failed", "ended", "index"],
  ["a rehearsal meets a limit", rehearsed, finished(0, { limit: "time" })(), "failed", "finished ended", ""],
  ["a rehearsal never ends", rehearsed, visit(1440 * MINUTE), "failed", "ended", ""],
  ["a rehearsal cannot be handled", rehearsed, abandon(), "failed", "ended", ""],
  ...Object.entries({
    rehearsal: [admit(HARMLESS, { execute: true, policy: everything("ask"), ...rehearses }), claim()],
    run: running,
  }).flatMap(([name, given]) => [
    [`a ${name}'s changes are allowed`, given, wrote(allows), "allowed", "rehearsed decided", "permit index"],
    [`a ${name}'s changes ask`, given, destroyed(), "pending", "rehearsed decided requested", "workflow notify"],
    [
      `a ${name}'s changes have nobody to ask`,
      given,
      destroyed(nobody),
      "rejected",
      "rehearsed decided alert ended",
      "discard",
    ],
    [`a ${name}'s changes are blocked`, given, destroyed(blocks), "blocked", "rehearsed decided ended", "discard"],
  ]),
  [
    "whoever approved a run is not asked about its changes",
    [...executed.approved, claim()],
    destroyed(),
    "approved",
    "rehearsed",
    "permit",
  ],
  [
    "an approved elevation begins",
    [elevate()],
    approve(frozen),
    "succeeded",
    "voted approved elevation_started alert ended",
    "saveElevation notify",
  ],
  ["a few rows may be committed", sql, counted(10)(allows), "running", "rehearsed decided", ""],
  ["too many rows ask", sql, counted(11)(allows), "pending", "rehearsed decided requested", "workflow"],
  ["a preview asks", previewing, counted(3)(), "pending", "rehearsed decided requested", "workflow notify"],
  ["a preview is blocked", previewing, counted(3)(blocks), "blocked", "rehearsed decided ended", "discard"],
  ["no preview still asks", previewing, unpreviewed(), "pending", "decided requested", "workflow"],
  ["what was shown may be applied, however many rows", shown(11), counted(11)(), "running", "rehearsed", ""],
  ["what has moved asks again", shown(3), counted(4)(), "pending", "revised rehearsed decided requested", "discard"],
  [
    "what can no longer be checked asks again",
    shown(3),
    unpreviewed(),
    "pending",
    "revised decided requested",
    "discard",
  ],
  ["the executor refuses a run", running, outcome({ type: "refused", why: "No." })(), "failed", "ended", ""],
  ...Object.entries({ running, applying }).flatMap(([name, given]) => [
    [`${name} ends well`, given, finished(0)(), "succeeded", "finished ended", "index"],
    [`${name} ends badly`, given, finished(1)(), "failed", "finished ended", "index"],
    [`the executor is lost while ${name}`, given, outcome({ type: "lost" })(), "unknown", "alert ended", "index"],
    [`${name} never ends`, given, visit(1440 * MINUTE), "unknown", "alert ended", ""],
    [`the outcome of ${name} cannot be handled`, given, abandon(), "unknown", "ended", "index"],
  ]),

  ...Object.entries(PHASES).flatMap(([name, given]) => {
    const commands = name === "pending" ? "workflow notify settle index" : "release";
    return [
      [`the agent cancels what is ${name}`, given, cancel(), "cancelled", "ended", commands],
      [`a stop ends what is ${name}`, given, stopped(), "cancelled", "ended", commands],
    ];
  }),
  ...Object.entries({ lost: [], ...PHASES }).flatMap(([name, given]) => [
    ...FINAL_STATES.map((ended) => [
      `what is ${name} takes the recorded ${ended}`,
      given,
      reconciled({ ended }),
      ended,
      "",
      "",
    ]),
    [`what is ${name} in a backup may have run`, given, reconciled(), "unknown", "ended", ""],
  ]),
  ["a request that is intact did not run", pending, reconciled({ isCurrent: true }), "cancelled", "ended", "notify"],
  ["nor did what no executor claimed", executed.approved, reconciled({ isCurrent: true }), "cancelled", "ended", ""],
  ["what its agent was let run may have", allowed, reconciled({ isCurrent: true }), "unknown", "ended", ""],
];

const words = (text) => text.split(" ").filter(Boolean);
const legalMoves = Object.entries(MOVES).flatMap(([from, inputs]) =>
  Object.entries(inputs).flatMap(([input, phases]) => phases.map((to) => [from, input, to])),
);

test.each(CASES)("%s", (_name, given, when, phase, events, commands) => {
  const made = apply(after(given), when);
  expect([phaseOf(made.record), made.events.map(({ type }) => type)]).toEqual([phase, words(events)]);
  expect(made.commands.map(({ type, send }) => type ?? send)).toEqual(expect.arrayContaining(words(commands)));
  const isLeftToRun = made.commands.some(({ send }) => send === "permit");
  expect(isLeftToRun).toBe(words(commands).includes("permit"));
});

test("the cases are exactly the moves of the table", () => {
  const shown = CASES.map(([, given, when, to]) => {
    const record = after(given);
    return [phaseOf(record), when.input(record, policy({}), START).type, to].join(" ");
  });
  expect([...new Set(shown)].sort()).toEqual(legalMoves.map((move) => move.join(" ")).sort());
});

describe("nothing happens", () => {
  const uncounted = on((record, _policy, readAt) => ({
    type: "tick",
    votes: [ballot(record, "approve", "ana")],
    readAt,
  }));
  const otherSession = on(() => ({ type: "stop", stop: { ...stop, session: "other", since: "2031-01-01T00:00:00Z" } }));
  test.each([
    ["when a proposal comes again", allowed, admit(HARMLESS)],
    ["when a permit is claimed twice", running, claim()],
    ["when a rehearsal's permit is claimed twice", rehearsed, claim()],
    [
      "when an older permit is claimed",
      [...running, wrote()],
      on((record) => ({ type: "claim", permit: { ...permitOf(record), serial: 1 }, run: "x" }))(),
    ],
    ["when a waiting action is claimed", executed.pending, claim()],
    ["when another run reports an outcome", running, finished(0, { run: "other" })()],
    ["when an agent reports on what the executor runs", executed.allowed, report(0)()],
    ["when an agent reports on what still waits", pending, report(0)()],
    ["when the facts are as they were approved", approved, on(() => ({ type: "recheck", ...asked }))()],
    ["before the deadline", pending, tick({ at: 29 * MINUTE })],
    ["at the deadline, while a stored vote is uncounted", pending, uncounted(late)],
    ["when the watchdog meets a request, however old", pending, visit(10_000 * MINUTE)],
    ["when a stop is on a session that began later", pending, otherSession({ sessionStart: START })],
    ["while the request that it joined waits", joined, firstEnded(pending)],
  ])("%s", (_name, given, when) => {
    expect(apply(after(given), when)).toBeUndefined();
  });

  test.each(FINAL_STATES)("to what is %s", (state) => {
    const record = { ...after(executed.approved), state };
    for (const when of [
      claim(),
      recheck(),
      finished(0)(),
      approve(),
      tick(late),
      report(0)(),
      cancel(),
      stopped(),
      settle(),
      abandon(),
      reconciled(),
    ])
      expect(apply(record, when)).toBeUndefined();
  });
});

test("an agent is not told to go ahead with what the executor will run", () => {
  expect([allowed, executed.allowed].map((given) => after(given).ruling.next)).toEqual([
    "Go ahead.",
    expect.stringContaining("Do not run it yourself"),
  ]);
});

test("a vote cast in time counts after the deadline", () => {
  expect(apply(after(pending), approve({ at: 10_000 * MINUTE })).record.state).toBe("approved");
});

test("a repeat does not share an allow that the first was given after a revision", () => {
  const revised = [...approved, recheckAnew(allows)];
  expect(after(revised).state).toBe("allowed");
  expect(apply(after(joined), firstEnded(revised, { slot: { type: "own" } })).record.state).toBe("pending");
});

test("a rehearsal that met a limit shows its output to nobody", () => {
  const { record } = apply(after(rehearsed), finished(0, { limit: "time" })());
  expect(JSON.parse(record.result.inline)).toMatchObject({ exitCode: 1, stdout: "" });
});

test("the diagram in the docs is the moves", () => {
  const page = readFileSync("docs/architecture.md", "utf8");
  const arrows = new Map();
  for (const [from, input, to] of legalMoves) {
    const arrow = `${from} --> ${FINAL_STATES.includes(to) ? "ended" : to}`;
    arrows.set(arrow, new Set([...(arrows.get(arrow) ?? []), input]));
  }
  const drawn = page.match(/(?<=^ +)\w+ --> \w+: .*$/gm);
  expect(drawn).toEqual([...arrows].map(([arrow, inputs]) => `${arrow}: ${[...inputs].join(", ")}`));
});

test("a crowd of new files hides neither a production change nor a deletion from the approver or the record", () => {
  const write = (path) => ({ kind: "file", op: "write", path, content: "" });
  const crowd = Array.from({ length: 300 }, (_, n) => write(`gen/f${n}.ts`));
  const request = (...more) => after([admit("", { action: { kind: "batch", parts: [...crowd, ...more] } })]);
  const { ruling, approval, summary } = request(write("prod.json"), { kind: "file", op: "delete", path: "notes.txt" });
  expect(ruling.reasons.slice(0, 3).map(({ rule }) => rule)).toContain("production_config");
  expect(
    approval.risky
      .slice(0, 2)
      .map(({ target }) => target)
      .sort(),
  ).toEqual(["/w/notes.txt", "/w/prod.json"]);
  expect([ruling.effects.length, summary.slice(0, 26)]).toEqual([302, "302 parts: write gen/f0.ts"]);
  expect(request(write("prod.json")).approval.group).not.toBe(request().approval.group);
});

describe("a request for an elevation", () => {
  const waiting = after(elevate());
  const saved = ({ commands }) => commands.find(({ type }) => type === "saveElevation")?.elevation;
  const refusal = (when) => apply(waiting, when).record.approval.receipts.at(-1).refusal?.why;

  test("lasts from its approval", () => {
    expect(saved(apply(waiting, approve({ ...frozen, at: 20 * MINUTE }))).elevation).toMatchObject({
      approvers: ["ana"],
      since: "2030-01-01T00:20:00.000Z",
      until: "2030-01-01T00:30:00.000Z",
    });
  });

  test.each([
    ["whoever asked", vote("approve", {}, "ben")(frozen), /you asked for it/],
    ["the built-in approver", vote("approve", {}, "approver")({ ...frozen, people: ["approver"] }), /your own name/],
    ["a standing grant", vote("approve", { grant: { seconds: 60 } })(frozen), /No standing grant is possible/],
    ["an edit", vote("modify", { action: sealed({ kind: "intent", text: "All" }) })(frozen), /cannot be edited/],
  ])("refuses %s", (_name, when, why) => {
    expect(refusal(when)).toMatch(why);
  });

  test.each([
    ["a new agent has the name", { ...frozen, enrolment: "second" }],
    ["its agent is stopped", { ...frozen, ...underStop }],
    ["its rule has left the policy", {}],
  ])("lifts nothing once %s", (_name, world) => {
    const made = apply(waiting, approve(world));
    expect([made.record.state, saved(made)]).toEqual(["blocked", undefined]);
  });

  test("is rejected at once where only whoever asked could approve", () => {
    expect(after(elevate({ people: ["ben", "approver"] })).state).toBe("rejected");
  });

  test("is never approved by silence", () => {
    const world = { policy: policy({ ...frozen.policy.settings, safety: { fallback: "allow" } }) };
    expect(after(elevate(world), tick({ ...world, ...late })).state).toBe("expired");
  });

  test("is a person's to withdraw, and not its agent's", () => {
    const withdraw = on(() => ({ type: "cancel", by: "ben" }));
    expect(apply(waiting, cancel())).toBeUndefined();
    expect(apply(waiting, withdraw()).record.state).toBe("cancelled");
    expect(apply(after(pending), withdraw())).toBeUndefined();
  });

  describe("once in force", () => {
    const under = { ...frozen, ...asked, elevations: [liftOf(saved(apply(waiting, approve(frozen))))] };
    const over = { ...under, elevation: false };
    const toRun = admit(RISKY, { ...under, execute: true });

    test("is named in each decision under it", () => {
      const { record, events } = apply(undefined, admit(RISKY, under));
      expect([record.state, events.at(-1).data.elevations]).toEqual(["allowed", ["e"]]);
    });

    test.each([
      ["a stop", { ...under, ...underStop }, "stop"],
      ["a pause", { ...under, stops: [{ ...stop, kind: "pause" }] }, "pause"],
      ["an end that the replica has not heard of", over, "freeze"],
    ])("gives way to %s", (_name, world, rule) => {
      expect(after(admit(RISKY, world))).toMatchObject({ state: "blocked", ruling: { reasons: [{ rule }] } });
    });

    test("lifts no budget", () => {
      const world = { ...under, policy: policy({ ...frozen.policy.settings, ...noRoom.policy.settings }) };
      expect(after(admit(RISKY, world))).toMatchObject({
        state: "blocked",
        ruling: { reasons: [{ rule: expect.stringContaining("limits") }] },
      });
    });

    test("keeps a lifted rule from stopping the agent when another rule blocks", () => {
      const stops = (world) =>
        apply(undefined, admit(`${RISKY}; sudo id`, world)).commands.filter(({ type }) => type === "stop");
      expect([stops(under).length, stops(over).length]).toEqual([0, 1]);
    });

    test("lets nothing begin, or commit, after its end", () => {
      expect(after(toRun, claim(under)).state).toBe("running");
      expect(after(toRun, claim(over)).state).toBe("blocked");
      expect(after(toRun, claim(under), counted(3)(under)).state).toBe("running");
      expect(after(toRun, claim(under), counted(3)(over)).state).toBe("blocked");
    });

    test("is named where it lifts a block that came while a request waited", () => {
      expect(after(pending, approve(frozen)).state).toBe("blocked");
      expect(after(pending, approve(under))).toMatchObject({ state: "approved", ruling: { elevations: ["e"] } });
    });

    test("does not outlast itself in an approval that covered the rest of an action", () => {
      const mixed = [admit(`${RISKY}; rm -rf data`, under), approve(under)];
      const fetch = on(() => ({ type: "recheck", ...asked }));
      expect(after(mixed)).toMatchObject({ state: "approved", ruling: { elevations: ["e"] } });
      expect(after(mixed, fetch(over)).state).toBe("blocked");
    });
  });
});
