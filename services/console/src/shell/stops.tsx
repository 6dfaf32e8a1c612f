import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import type { Stop } from "#protocol";
import { describeStopTarget } from "#protocol/stop-target";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Confirm } from "../ui/dialog.tsx";
import { Field } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

const MOST_BANNERS = 3;

export function useStops(): UseQueryResult<Stop[]> {
  return useRead<Stop[]>("/v1/stops", { everyMs: 2000 });
}

/** With no agent, it stops everything. */
export function StopButton({ agent }: { agent?: string }): ReactElement {
  const [reason, setReason] = useState("");
  const label = agent ? "Stop" : "Emergency stop";
  if (!useHasRole("operator")) {
    return (
      <button type="button" disabled title="Only an operator can stop agents">
        {label}
      </button>
    );
  }
  return (
    <Confirm
      label={label}
      className="outline-danger"
      title={`Stop ${describeStopTarget({ agent })}?`}
      verb="Stop now"
      tone="danger"
      act={() => api("/v1/stops", { body: { agent, reason: reason || undefined } })}
    >
      <p>
        New proposals are blocked, pending requests are cancelled and running actions are killed, until an operator
        resumes.
      </p>
      <Field label="Reason (optional)" value={reason} onChange={setReason} />
    </Confirm>
  );
}

export function StopNotice({ stop }: { stop: Stop }): ReactElement {
  const { agent, session, group, workspace, kind, by, reason, since, also = [] } = stop;
  const target = describeStopTarget(stop);
  return (
    <div className={`banner ${kind === "stop" ? "bad" : "warn"}`}>
      <span>
        <strong>
          {kind === "stop" ? "Stopped" : "Paused"}: <Text>{target}</Text>.
        </strong>{" "}
        By {by} at <Time at={since} />. {reason && <Text>{reason}</Text>}
        {also.map((order) => (
          <span key={order.time} className="also">
            Again by {order.by} at <Time at={order.time} />. {order.reason && <Text>{order.reason}</Text>}
          </span>
        ))}
      </span>
      {useHasRole("operator") && (
        <Confirm
          label="Resume"
          title={`Lift the ${kind === "stop" ? "emergency stop" : "pause"} on ${describeStopTarget({ agent, session, group })}?`}
          verb="Resume now"
          act={() => api("/v1/stops", { method: "DELETE", query: { agent, session, group, workspace, kind } })}
        >
          <p>
            New proposals are decided by the policy again, unless another stop or pause covers them. What was cancelled
            stays cancelled.
          </p>
        </Confirm>
      )}
    </div>
  );
}

/** The widest stops come first. */
export function StopBanners(): ReactElement {
  const narrowness = ({ agent, session, group }: Stop): number =>
    session !== undefined ? 3 : agent ? 2 : group ? 1 : 0;
  const stops = (useStops().data ?? []).toSorted((first, second) => narrowness(first) - narrowness(second));
  return (
    <>
      {stops.slice(0, MOST_BANNERS).map((stop) => (
        <StopNotice key={`${stop.kind} ${describeStopTarget(stop)}`} stop={stop} />
      ))}
      {stops.length > MOST_BANNERS && (
        <div className="banner warn">{stops.length - MOST_BANNERS} more are listed under Agents.</div>
      )}
    </>
  );
}
