import type { ReactElement } from "react";
import type { ListedRequest } from "#protocol";
import { Badge, numbered, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";

type Shown = ListedRequest["votes"][number] & { remark?: string; isCounted: boolean };

function inOrder({ votes, uncounted }: ListedRequest): Shown[] {
  const counted = votes.map((vote) => {
    const remark = vote.revoked
      ? `${vote.voter} has been revoked${vote.lapsed ? ", so this no longer counts" : " since"}`
      : vote.lapsed && vote.choice !== "modify"
        ? "lapsed, and no longer counts"
        : undefined;
    return { ...vote, remark, isCounted: !vote.lapsed };
  });
  const others = uncounted.map((vote) => ({
    ...vote,
    isCounted: false,
    remark: vote.why ? `not counted: ${vote.why}` : "stored, and waits to be counted",
  }));
  return [...counted, ...others].sort((first, second) => first.time.localeCompare(second.time));
}

export function Votes({ request }: { request: ListedRequest }): ReactElement {
  const { routes, needed, state } = request;
  const waitingFor = routes.filter(({ quorum, approvedBy }) => state === "pending" && approvedBy.length < quorum);
  const votes = inOrder(request);
  return (
    <Section
      title="Votes"
      aside={state === "pending" && <span className="muted">needs {plural(needed, "more approval")}</span>}
    >
      <ul className="rows votes">
        {numbered(votes).map(([index, { voter, choice, channel, time, note, remark, isCounted }]) => (
          <li key={index}>
            <Badge tone={isCounted ? undefined : ""}>{choice}</Badge>
            <span>
              {voter} through {channel} at <Time at={time} /> {note && <Text>{`“${note}”`}</Text>}
              {remark && (
                <small>
                  <Text>{remark}</Text>
                </small>
              )}
            </span>
          </li>
        ))}
        {votes.length === 0 && state !== "pending" && <li className="muted">Nobody answered.</li>}
        {waitingFor.map(({ route, users, groups, tier }) => (
          <li key={route} className="muted">
            Waiting for {[...users, ...groups.map((group) => `the group ${group}`)].join(", ") || "any approver"}
            {tier > 0 && ", after escalation"}
            {route !== "default" && ` (route ${route})`}
          </li>
        ))}
      </ul>
    </Section>
  );
}
