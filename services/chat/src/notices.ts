import {
  alertsQueue,
  consume,
  messageTo,
  noticesQueue,
  outgoingWebhookQueue,
  type Post,
  slackNoticesQueue,
} from "#bus";
import { redact } from "#effects";
import { type Notice, requestSummary } from "#lifecycle";
import { type AuditEvent, type ChatPlatform, isoTime, type RequestSummary, sha256 } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { mail } from "./mail.ts";
import { code, quoted } from "./post.ts";
import { deadlineLine, outcomeLine, riskLines, voteLines } from "./request-text.ts";
import { chatIdsOf, notified } from "./users.ts";

const WEBHOOK_VERSION = 1;

export interface Destinations {
  platforms: ChatPlatform[];
  webhook: boolean;
}

type Alert = AuditEvent & { type: "alert" };

const HEADINGS: Partial<Record<Notice["type"], string>> = { reminder: "Still waiting.", escalated: "Escalated." };

/** A notice for a platform where nobody answers it. */
export function noticePost(type: Notice["type"], request: RequestSummary): Post {
  const what: Post = [
    code(request.summary, 1100),
    ["Agent: ", quoted(request.agent), ". Request: ", quoted(request.id)],
  ];
  if (request.state !== "pending") return [outcomeLine(request), ...what, ...voteLines(request)];
  const heading = HEADINGS[type];
  const answer = ["Answer it in Slack, or with holdpoint review."];
  return [
    ...(heading ? [[{ strong: heading }]] : []),
    ...riskLines(request, 2),
    ...what,
    deadlineLine(request),
    answer,
  ];
}

export function alertPost({ data, agent, proposalId }: Alert): Post {
  const about = [
    ...(agent ? [" Agent: ", quoted(agent)] : []),
    ...(proposalId ? [" Proposal: ", quoted(proposalId)] : []),
  ];
  return [
    [{ strong: "Alert:" }, " ", quoted(data.message, 2000)],
    ["Kind: ", quoted(data.kind), ...about],
  ];
}

/** `text` is for tools that post it as it is, so it holds none of an agent's words. */
async function callWebhook(
  { bus }: Dependencies,
  name: string,
  type: string,
  text: string,
  data: object,
): Promise<void> {
  const body = JSON.stringify({ version: WEBHOOK_VERSION, type, timestamp: isoTime(), text, data });
  await bus.send(messageTo(outgoingWebhookQueue, body, { id: `msg_${sha256(name).slice(0, 32)}` }));
}

async function passOnNotice(dependencies: Dependencies, to: Destinations, notice: Notice, name: string): Promise<void> {
  const { bus, proposals, policy, people } = dependencies;
  const { type, users, groups } = notice;
  if (to.platforms.includes("slack")) await bus.send(messageTo(slackNoticesQueue, notice, { id: name }));
  const record = await proposals.find(notice);
  if (!record?.approval) return;
  const request = requestSummary(record, Date.now());
  if (to.webhook) {
    const verb = ["succeeded", "failed", "expired"].includes(request.state) ? "has" : "is";
    const text = `Holdpoint: a ${request.risk} request by ${request.agent} ${verb} ${request.state}.`;
    await callWebhook(dependencies, name, `request.${type}`, text, { ...request, asked: { users, groups } });
  }
  // A phone hears that a request waits, and once how the wait ended.
  if (type === "voted" || (type !== "ended" && request.state !== "pending")) return;
  const occasion = type === "ended" ? `ended ${request.agent} ${request.id}` : name;
  for (const platform of to.platforms.filter((each) => each !== "slack")) {
    for (const chat of new Set([
      ...notified(policy.current, platform),
      ...chatIdsOf(people.values(), platform, notice),
    ])) {
      const letter = { to: { platform, chat }, post: noticePost(type, request), unprompted: true };
      await mail(dependencies, `${occasion} ${platform} ${chat}`, letter);
    }
  }
}

async function passOnAlert(dependencies: Dependencies, to: Destinations, alert: Alert): Promise<void> {
  const { id, agent, proposalId, time, data } = alert;
  for (const platform of to.platforms) {
    for (const chat of notified(dependencies.policy.current, platform)) {
      const letter = { to: { platform, chat }, post: alertPost(alert), unprompted: true };
      await mail(dependencies, `${id} ${platform} ${chat}`, letter);
    }
  }
  if (!to.webhook) return;
  const body = { kind: data.kind, message: redact(data.message), agent, proposalId, time };
  await callWebhook(dependencies, id, "alert", `Holdpoint raised an alert: ${data.kind}.`, body);
}

/** Copies each notice and alert into a queue for each destination, so that one's outage delays no other. */
export async function serveNotices(dependencies: Dependencies, to: Destinations): Promise<void> {
  const { bus } = dependencies;
  await consume(bus, noticesQueue, async (notice, { id: deliveryId }) => {
    if (to.webhook || to.platforms.length > 0) await passOnNotice(dependencies, to, notice, deliveryId);
  });
  await consume(bus, alertsQueue, async (alert) => {
    await passOnAlert(dependencies, to, alert);
    bus.log.warn({ kind: alert.data.kind }, alert.data.message);
  });
}
