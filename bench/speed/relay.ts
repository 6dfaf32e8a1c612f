// The baseline, as a process of its own: a proposal's stored hops, with no logic. Usage: relay.ts NATS_URL
import { AckPolicy, jetstream, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const open = (): ReturnType<typeof connect> => connect({ servers: process.argv[2], noAsyncTraces: true });
const [front, back] = [await open(), await open()];
const manager = await jetstreamManager(front);
await manager.streams.add({ name: "QUEUE", subjects: ["queue"], retention: RetentionPolicy.Workqueue });
await manager.streams.add({ name: "RECORDS", subjects: ["records.*"], max_msgs_per_subject: 1 });
await manager.streams.add({ name: "EVENTS", subjects: ["events"] });
await manager.consumers.add("QUEUE", { durable_name: "back", ack_policy: AckPolicy.Explicit });
const [frontStream, backStream] = [jetstream(front), jetstream(back)];

front.subscribe("holdpoint.agent.*.propose", {
  callback: (_error, message) => void frontStream.publish("queue", JSON.stringify([message.reply, message.string()])),
});

await (await backStream.consumers.get("QUEUE", "back")).consume({
  max_messages: 512,
  callback: (message) => {
    const [replyTo, body] = message.json<[string, string]>();
    void backStream
      .publish(`records.${message.seq}`, body)
      .then(() => backStream.publish("events", body))
      .then(() => {
        back.publish(replyTo, '{"verdict":"allow"}');
        message.ack();
      });
  },
});
await front.flush();
console.log("ready");
