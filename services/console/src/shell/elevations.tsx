import type { ReactElement } from "react";
import { Link } from "wouter";
import type { Elevation } from "#protocol";
import { describeLifted } from "#protocol/describe-elevation";
import { describePlace } from "#protocol/place";
import { api, withQuery } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Confirm } from "../ui/dialog.tsx";
import { Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Countdown, Time } from "../ui/time.tsx";

function ElevationNotice({ elevation }: { elevation: Elevation }): ReactElement {
  const { id, agent, place, by, approvers, reason, since, until, ended } = elevation;
  const mayEnd = useHasRole("operator", "approver");
  return (
    <div className={ended ? "banner" : "banner warn"}>
      <span>
        <strong>
          {ended ? "Was elevated" : "Elevated"}: {agent} in <Text>{describePlace(place)}</Text>.
        </strong>{" "}
        {ended ? "It lifted" : "It lifts"} <Text>{describeLifted(elevation)}</Text>
        {ended ? (
          <>
            {" "}
            from <Time at={since} /> to <Time at={ended.at} />. {ended.why}
          </>
        ) : (
          // Or a screen reader would announce each second.
          <span aria-live="off">
            {" "}
            for another <Countdown deadline={until} exact />.
          </span>
        )}{" "}
        <Link href={withQuery("/activity", { agent, elevation: id })}>What was done under it</Link>
        <span className="also">
          Asked by {by}, approved by {approvers.join(" and ")}: <Text>{reason}</Text>
        </span>
      </span>
      {mayEnd && !ended && (
        <Confirm
          label="End"
          title={`End the elevation of ${agent}?`}
          verb="End now"
          act={() => api(`/v1/elevations/${id}`, { method: "DELETE" })}
        >
          <p>The whole policy holds again at once. What is running already is not stopped.</p>
        </Confirm>
      )}
    </div>
  );
}

/** Each has its own, however many there are: none may be in force unseen. */
export function ElevationBanners(): ReactElement {
  const elevations = useRead<Elevation[]>("/v1/elevations", { everyMs: 2000 }).data ?? [];
  return (
    <>
      {elevations.map((elevation) => (
        <ElevationNotice key={elevation.id} elevation={elevation} />
      ))}
    </>
  );
}

/** An agent's elevations that are over. Those in force are at the top of every page. */
export function PastElevations({ agent }: { agent: string }): ReactElement | null {
  const all = useRead<Elevation[]>("/v1/elevations", { query: { ended: "true" }, everyMs: 5000 }).data ?? [];
  const past = all.filter((elevation) => elevation.agent === agent && elevation.ended);
  if (past.length === 0) return null;
  return (
    <Section title="Past elevations">
      <div className="stack tight">
        {past.map((elevation) => (
          <ElevationNotice key={elevation.id} elevation={elevation} />
        ))}
      </div>
    </Section>
  );
}
