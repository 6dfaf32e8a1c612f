import { choiceField, durationField, sectionField } from "./fields.ts";

const response = choiceField(["off", "notify", "tighten", "stop"]);

const responses = {
  burst: response.optional().describe("Far more actions in a minute than the agent's usual peak."),
  block_surge: response.optional().describe("Far more blocks than usual."),
  loop: response.optional().describe("One action, again and again."),
  first_seen: response.optional().describe("A kind of effect, a host or a tool that is new to the agent."),
  reroute: response.optional().describe("A refused target, tried with another program."),
  secret_then_send: response.optional().describe("A secret read, and then sending."),
  rubber_stamp: choiceField(["off", "notify"]).optional().describe("An approver who approves all within a second."),
};
export type AnomalyKind = keyof typeof responses;

export const anomalyKeys = {
  anomalies: sectionField({
    ...responses,
    tighten_for: durationField.optional().describe("How long `tighten` holds an agent to strict. Default: 1h."),
    check_every: durationField.optional().describe("Default: 1m."),
  })
    .optional()
    .describe("What each kind of anomaly leads to. Default: notify."),
};
