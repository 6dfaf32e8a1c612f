import {
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  jetstreamManager,
  RetentionPolicy,
  type StreamConfig,
} from "@nats-io/jetstream";
import { type NatsConnection, nanos } from "@nats-io/transport-node";
import { z } from "zod";
import { HoldpointError } from "#protocol";
import { type Bucket, bucketName, type Channel, type Queue, serviceInbox, streamOf, subjectOf } from "./channel.ts";
import * as declarations from "./channels/all.ts";
import { explainOutage } from "./outage.ts";
import { type Environment, readSettings } from "./settings.ts";

/** Everything declared under channels/. Streams and each service's permissions both follow from it. */
export const CHANNELS: Channel[] = Object.values<unknown>(declarations).filter(isChannel);

function isChannel(value: unknown): value is Channel {
  return ["queue", "call", "topic", "bucket"].includes((value as Channel | undefined)?.kind ?? "");
}

const storageSettings = z.object({
  HOLDPOINT_NATS_REPLICAS: z.coerce.number().int().min(1).max(5).default(1),
  // Longer than any request may stay open, or a pending proposal would be forgotten.
  HOLDPOINT_RETENTION_DAYS: z.coerce.number().int().min(8).default(30),
});

/** All that `provision` needs: the calls that shape streams. */
export const PROVISIONING = {
  publish: ["$JS.API.INFO", ...["INFO", "CREATE", "UPDATE"].map((verb) => `$JS.API.STREAM.${verb}.*`)],
  subscribe: [`${serviceInbox("setup")}.>`],
};

type StreamPlan = Partial<StreamConfig> & { name: string };

/** Creates the streams and buckets, or brings them up to date. Safe to repeat. */
export async function provision(connection: NatsConnection, env: Environment): Promise<void> {
  const { HOLDPOINT_NATS_REPLICAS: replicas, HOLDPOINT_RETENTION_DAYS: days } = readSettings(storageSettings, env);
  const manager = await jetstreamManager(connection);
  for (const channel of CHANNELS) {
    if (channel.kind !== "queue" && channel.kind !== "bucket") continue;
    const plan = channel.kind === "queue" ? queuePlan(channel) : bucketPlan(channel, days);
    await ensureStream(manager, { ...plan, num_replicas: replicas }).catch((error: unknown) => {
      if (!(error instanceof JetStreamApiError)) throw explainOutage(error);
      const cause = `NATS refused the stream ${plan.name}: ${error.message}.`;
      const next = `Check that it has as many nodes up as HOLDPOINT_NATS_REPLICAS (${replicas}), and room to store. Then try again.`;
      throw new HoldpointError("unavailable", `${cause} ${next}`);
    });
  }
}

function queuePlan(queue: Queue<unknown, unknown>): StreamPlan {
  return {
    name: streamOf(queue),
    subjects: [subjectOf(queue, "*")],
    retention: RetentionPolicy.Workqueue,
    discard: DiscardPolicy.New,
    max_bytes: queue.maxBytes ?? -1,
    max_age: nanos((queue.maxAgeSeconds ?? 0) * 1000),
    max_msgs: queue.fairShare?.total ?? -1,
    max_msgs_per_subject: queue.fairShare?.each ?? -1,
    discard_new_per_subject: Boolean(queue.fairShare),
    deny_purge: true,
  };
}

function bucketPlan(bucket: Bucket<unknown>, retentionDays: number): StreamPlan {
  const seconds = bucket.ttl === "retention" ? retentionDays * 86_400 : (bucket.ttl ?? 0);
  return {
    name: streamOf(bucket),
    subjects: [`$KV.${bucketName(bucket)}.>`],
    max_msgs_per_subject: 1,
    max_age: nanos(seconds * 1000),
    discard: DiscardPolicy.New,
    allow_rollup_hdrs: true,
    deny_delete: true,
  };
}

async function ensureStream(manager: JetStreamManager, plan: StreamPlan): Promise<void> {
  try {
    await manager.streams.update(plan.name, plan);
  } catch (error) {
    if (!isMissingStream(error)) throw error;
    await manager.streams.add(plan);
  }
}

export function isMissingStream(error: unknown): boolean {
  return error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;
}
