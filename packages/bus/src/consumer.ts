import {
  AckPolicy,
  type Consumer,
  type ConsumerConfig,
  type ConsumerInfo,
  JetStreamApiCodes,
  JetStreamApiError,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { Bus } from "./bus.ts";
import { type Queue, streamOf, subjectOf } from "./channel.ts";

/** How long a replica may be silent before its work goes to another. */
const SILENCE_MS = 8000;
const CHECK_MS = 10_000;
const DEFAULT_IN_FLIGHT = 512;

interface Plan {
  stream: string;
  name: string;
  config: Partial<ConsumerConfig>;
}

export const inFlightOf = (queue: Queue<unknown, unknown>): number => queue.inFlight ?? DEFAULT_IN_FLIGHT;

/** For a service that fetches and acknowledges a queue's messages itself. */
export async function openConsumer(bus: Bus, queue: Queue<unknown, unknown>, key = "default"): Promise<Consumer> {
  const config = {
    durable_name: key,
    filter_subject: subjectOf(queue, queue.fairShare ? "*" : key),
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(SILENCE_MS),
    max_ack_pending: inFlightOf(queue),
  };
  const plan = { stream: streamOf(queue), name: key, config };
  const { manager } = bus;
  const info = await orAdded(bus, plan, manager.consumers.update(plan.stream, key, config));
  const repair = consumerRepair(bus, plan);
  const check = (): Promise<void> =>
    repair().catch((err: unknown) => bus.log.debug({ err }, "Could not check a queue."));
  await check();
  const checking = setInterval(check, CHECK_MS);
  bus.lifetime.whenStopping(() => clearInterval(checking));
  return bus.stream.consumers.getConsumerFromInfo(info);
}

function orAdded({ manager }: Bus, { stream, config }: Plan, found: Promise<ConsumerInfo>): Promise<ConsumerInfo> {
  return found.catch((error: unknown) => {
    if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.ConsumerNotFound) throw error;
    return manager.consumers.add(stream, config);
  });
}

/**
 * A NATS server that is killed can number an emptied queue from 1 again, and its consumer then passes over new
 * messages. It can also forget to remove acknowledged ones. The two look alike, so none is deleted: the consumer is made
 * anew, and handlers see again whatever the queue still holds.
 */
function consumerRepair(bus: Bus, plan: Plan): () => Promise<void> {
  const { consumers, streams } = bus.manager;
  const { stream, name, config } = plan;
  let suspect: number | undefined;
  return async () => {
    const { delivered, ack_floor: floor } = await orAdded(bus, plan, consumers.info(stream, name));
    const { state } = await streams.info(stream);
    const first = { seq: 1, next_by_subj: config.filter_subject };
    const oldest = state.messages > 0 ? await streams.getMessage(stream, first) : undefined;
    const passedOver = oldest && oldest.seq <= floor.stream_seq ? oldest.seq : undefined;
    // Removal follows an acknowledgement by a moment, so the same message must be found stuck twice.
    const isStuck = passedOver !== undefined && passedOver === suspect;
    suspect = isStuck ? undefined : passedOver;
    if (!isStuck && delivered.stream_seq <= state.last_seq) return;
    bus.log.warn({ stream }, "NATS had lost its place in a queue. What the queue holds is delivered again.");
    await consumers.delete(stream, name);
    await consumers.add(stream, config);
  };
}
