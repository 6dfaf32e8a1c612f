import { AGENT_VERBS, agentInbox, agentSubject, updatesPrefix } from "#protocol";
import { bucketName, type Channel, type ServiceName, serviceInbox, streamOf, subjectOf } from "./channel.ts";
import { CHANNELS } from "./topology.ts";

export interface Permissions {
  publish: string[];
  subscribe: string[];
}

export function agentPermissions(agent: string): Permissions {
  return {
    publish: AGENT_VERBS.map((verb) => agentSubject(agent, verb)),
    subscribe: [`${updatesPrefix(agent)}.>`, `${agentInbox(agent)}.>`],
  };
}

const ALL_REQUESTS = agentPermissions("*").publish;
const ALL_INBOXES = `${agentInbox("*")}.>`;
const ALL_UPDATES = `${updatesPrefix("*")}.>`;

/** What each service may do on the subjects that agents use. */
const TOWARD_AGENTS: Partial<Record<ServiceName, Permissions>> = {
  classifier: { publish: [ALL_INBOXES], subscribe: [agentSubject("*", "propose")] },
  policy: {
    publish: [ALL_INBOXES, ALL_UPDATES],
    subscribe: [...(["status", "report", "cancel"] as const).map((verb) => agentSubject("*", verb)), ALL_UPDATES],
  },
  // Its gate proposes each request that an action's code makes, in the name of the action's agent.
  executor: { publish: [...ALL_REQUESTS, ALL_UPDATES], subscribe: [ALL_INBOXES, ALL_UPDATES] },
  gateway: { publish: ALL_REQUESTS, subscribe: [ALL_INBOXES, ALL_UPDATES] },
  chat: { publish: [...ALL_REQUESTS, ALL_UPDATES], subscribe: [ALL_INBOXES, ALL_UPDATES] },
};

export function servicePermissions(service: ServiceName): Permissions {
  const parts = [
    { publish: ["$JS.API.INFO"], subscribe: [`${serviceInbox(service)}.>`] },
    // It watches the size of every bucket for lost data.
    { publish: service === "policy" ? ["$JS.API.STREAM.INFO.*"] : [], subscribe: [] },
    TOWARD_AGENTS[service] ?? { publish: [], subscribe: [] },
    ...CHANNELS.map((channel) => channelPermissions(channel, service)),
  ];
  return {
    publish: [...new Set(parts.flatMap((part) => part.publish))],
    subscribe: [...new Set(parts.flatMap((part) => part.subscribe))],
  };
}

function channelPermissions(channel: Channel, service: ServiceName): Permissions {
  const publish: string[] = [];
  const subscribe: string[] = [];
  if (channel.kind === "bucket") {
    const writes = channel.writers.includes(service);
    if (writes) publish.push(`$KV.${bucketName(channel)}.>`);
    if (writes && channel.purged) publish.push(`$JS.API.STREAM.PURGE.${streamOf(channel)}`);
    if (writes || channel.readers.includes(service)) publish.push(...readingSubjects(streamOf(channel)));
    return { publish, subscribe };
  }
  if (channel.from.includes(service)) {
    publish.push(subjectOf(channel, "*"));
    if (channel.kind === "queue") publish.push(`$JS.API.STREAM.INFO.${streamOf(channel)}`);
  }
  if ([channel.to].flat().includes(service)) {
    if (channel.kind === "queue") publish.push(...readingSubjects(streamOf(channel)));
    else subscribe.push(subjectOf(channel, "*"));
    if (channel.kind !== "topic") publish.push(...channel.from.map((sender) => `${serviceInbox(sender)}.>`));
  }
  return { publish, subscribe };
}

function readingSubjects(stream: string): string[] {
  return [
    `$JS.API.STREAM.INFO.${stream}`,
    `$JS.API.STREAM.MSG.GET.${stream}`,
    `$JS.API.CONSUMER.*.${stream}.>`,
    `$JS.API.CONSUMER.MSG.NEXT.${stream}.>`,
    // Newer servers put a domain and an account before the stream in these two.
    ...["ACK", "FC"].flatMap((kind) => [`$JS.${kind}.${stream}.>`, `$JS.${kind}.*.*.${stream}.>`]),
  ];
}
