import { useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { Link } from "wouter";
import type { Change, Replay } from "#rules";
import { api } from "../api/http.ts";
import { useProgram } from "../api/queries.ts";
import { createStore } from "../api/store.ts";
import { proposalLink } from "../ui/links.ts";
import { Badge, Choice, Field, numbered, Problem, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";

const DAYS = { "last day": 1, "last 7 days": 7, "last 30 days": 30 };
type Period = keyof typeof DAYS;
const FIRST_ACTIONS = 3;

interface Draft {
  text?: string;
  period: Period;
  /** Set once it is replayed as it stands. */
  since?: string;
}

/** Kept, so that a person can follow a link to an action and come back. */
const draft = createStore<Draft>({ period: "last 7 days" }, "holdpoint.draft");

export function DraftReplay({ active }: { active: string }): ReactElement {
  const { text = active || "safety:\n  level: strict\n", period, since } = draft.use((whole) => whole);
  const replay = useQuery({
    queryKey: ["replay", text, since],
    queryFn: ({ signal }) => api<Replay>("/console/replay", { body: { text, since }, signal }),
    enabled: since !== undefined,
    staleTime: "static",
  });
  const start = (): void =>
    draft.set({ text, period, since: new Date(Date.now() - DAYS[period] * 86_400_000).toJSON() });
  return (
    <Section title="Replay a draft" aside={<span className="muted">Nothing is deployed.</span>}>
      <Field label="Draft policy" rows={10} value={text} onChange={(typed) => draft.set({ text: typed, period })} />
      <div className="buttons with-field">
        <Choice
          label="Against the"
          value={period}
          options={Object.keys(DAYS) as Period[]}
          onChange={(chosen) => draft.set({ text, period: chosen })}
        />
        <button type="button" className="primary" disabled={replay.isFetching} onClick={start}>
          {replay.isFetching ? "Replaying…" : "Replay"}
        </button>
        {active && text !== active && (
          <button type="button" className="quiet" onClick={() => draft.set({ period })}>
            Discard draft
          </button>
        )}
      </div>
      <Problem error={replay.error} />
      {replay.data && <Outcome replay={replay.data} />}
    </Section>
  );
}

function Outcome({
  replay: { replayed, skipped, changed, before, after, changes, notReplayed },
}: {
  replay: Replay;
}): ReactElement {
  return (
    <>
      <p role="status">
        {changed.toLocaleString("en")} of {plural(replayed, "action")} would be decided differently. Questions go from{" "}
        {before.ask} to {after.ask}, and blocks from {before.block} to {after.block}.
        {skipped > 0 &&
          ` Left out: ${plural(skipped, "action")} that a stop or a limit blocked, that an elevation bore on, or that could not be recorded whole.`}
      </p>
      <ul className="rows replayed">
        {numbered(changes).map(([index, change]) => (
          <ChangeRow key={index} change={change} />
        ))}
      </ul>
      <p className="muted">Not replayed: {notReplayed.join("; ")}.</p>
    </>
  );
}

function ChangeRow({
  change: { from, to, rule, was, agent, count, refused, examples },
}: {
  change: Change;
}): ReactElement {
  const [showsAll, setShowsAll] = useState(false);
  const program = useProgram();
  return (
    <li>
      <span>
        <Badge>{from}</Badge> → <Badge>{to}</Badge>
      </span>
      <span>
        {plural(count, "action")} of {agent}, by {rule || "default"} (was {was || "default"})
        {refused > 0 && <strong>, {refused} refused by a person</strong>}
        {examples.slice(0, showsAll ? undefined : FIRST_ACTIONS).map(({ id, action }) => (
          <small key={id}>
            <Link href={proposalLink(agent, id)}>
              <code>
                <Text>{action}</Text>
              </code>
            </Link>
          </small>
        ))}
        {!showsAll && count > FIRST_ACTIONS && (
          <button type="button" className="quiet" onClick={() => setShowsAll(true)}>
            Show {count - FIRST_ACTIONS} more
          </button>
        )}
        {showsAll && count > examples.length && (
          <small>
            <code>{program} policy replay --all</code> lists the other {(count - examples.length).toLocaleString("en")}.
          </small>
        )}
      </span>
    </li>
  );
}
