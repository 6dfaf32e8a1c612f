import { homedir } from "node:os";
import { type ChatMessage, executorFacts, openRequests, type Post, tightenedBucket } from "#bus";
import { knowsProgram, redact, redactorFor, redactRuling, secretsIn, withoutWorkspaceText } from "#effects";
import { stopHalt } from "#lifecycle";
import { describeAction, nameSchema, resumeCommand } from "#protocol";
import { assess } from "#rules";
import type { Dependencies } from "../dependencies.ts";
import { quoted, say } from "../post.ts";
import { recordChatRefusal, rightsOf } from "../users.ts";
import { boundAgent, proposalOf, requireAgent } from "./proposing.ts";
import { checkReply, helpReply, overviewReply, pendingReply, statusReply } from "./replies.ts";
import { readUtterance, type Utterance, type Wish } from "./utterance.ts";

export function utteranceOf(dependencies: Dependencies, { text, replyTo }: ChatMessage): Utterance {
  const { policy, stateDir } = dependencies;
  const settings = policy.classifierSettings(boundAgent(dependencies, replyTo.platform) ?? "", stateDir);
  return readUtterance(text, (program) => knowsProgram(program, settings));
}

/** Decides without proposing, so it spends no limit and opens no request. */
async function check(dependencies: Dependencies, message: ChatMessage, wish: Wish): Promise<Post> {
  const { bus, policy, stops, stateDir, env } = dependencies;
  const { platform } = message.replyTo;
  const { name: agent, workspace = env.HOLDPOINT_WORKSPACE } = await requireAgent(dependencies, platform);
  const context = { workspace, cwd: workspace, home: homedir(), platform };
  const stop = stops.concerning(policy.current, agent).find(({ session }) => !session);
  const tightenedUntil = (await (await bus.store(tightenedBucket)).get(agent)) ?? 0;
  const proposal = proposalOf(dependencies, message, wish);
  const { ruling, question } = assess(policy.current, {
    agent,
    context,
    proposal,
    facts:
      proposal.execute && workspace ? await executorFacts(bus, policy.current, { agent, action: wish, context }) : {},
    guardedPaths: policy.guardedPaths(stateDir),
    now: new Date(),
    halt: stop && stopHalt(stop),
    tightened: tightenedUntil > Date.now(),
  });
  const redacted = redactRuling(ruling, redactorFor(secretsIn(wish, question.facts)));
  // Whoever may propose it would be shown as much then.
  const mayRead = rightsOf(dependencies, platform, message.user).propose;
  return checkReply(describeAction(wish), mayRead ? redacted : withoutWorkspaceText(redacted, question.facts ?? {}));
}

/** A mistyped name is an error, or whoever typed it would believe that the agent had stopped. */
async function stopAgent({ agents, stops }: Dependencies, words: string, by: string): Promise<Post> {
  const [, agent = "", reason = ""] = /^(\S+)\s*(.*)$/s.exec(words) ?? [];
  if (!nameSchema.safeParse(agent).success || !(await agents.refresh(agent))) {
    return say({ strong: "Nothing was stopped:" }, " there is no agent ", quoted(agent), ". Check the name.");
  }
  const stop = await stops.stop({ kind: "stop", agent, by, reason: redact(reason).slice(0, 500) || undefined });
  return say(
    { strong: "Stopped" },
    " ",
    quoted(agent),
    ". An operator can undo this with ",
    quoted(resumeCommand(stop)),
    ".",
  );
}

async function refuse(
  { bus }: Dependencies,
  { user, replyTo: { platform } }: ChatMessage,
  verb: string,
): Promise<Post> {
  await recordChatRefusal(bus, { platform, user, why: `Not allowed to use ${verb}.` });
  if (verb === "stop")
    return say("Only an operator or a listed approver can stop an agent, in Slack or with holdpoint stop.");
  const key = `platforms.${platform}.allowed_users`;
  return say("You are not listed here. An operator can add ", quoted(user), " to ", quoted(key), ".");
}

/** The whole answer to a message, or nothing where its sender may have it proposed. */
export async function answer(
  dependencies: Dependencies,
  message: ChatMessage,
  utterance: Utterance,
): Promise<Post | undefined> {
  const { proposals, stops } = dependencies;
  const { platform } = message.replyTo;
  const rights = rightsOf(dependencies, platform, message.user);
  const needed = utterance.verb === "stop" || utterance.verb === "propose" ? utterance.verb : "read";
  if (!rights[needed]) return refuse(dependencies, message, utterance.verb);
  switch (utterance.verb) {
    case "help":
      return helpReply(platform);
    case "pending":
      return pendingReply(await openRequests(proposals));
    case "status":
      if (utterance.id) return statusReply(await proposals.locate(utterance.id));
      return overviewReply(stops.all(), boundAgent(dependencies, platform));
    case "check":
      return check(dependencies, message, utterance.wish);
    case "stop":
      return stopAgent(dependencies, utterance.agent, rights.name);
    case "propose":
      return undefined;
  }
}
