import { useMutation } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { Link } from "wouter";
import type { ActivePolicy } from "#protocol";
import type { Replay } from "#rules";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { proposalLink } from "../ui/links.ts";
import { Badge, Choice, Facts, Field, Loaded, numbered, Page, Problem, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { Playground } from "./playground.tsx";

const DAYS = { "last day": 1, "last 7 days": 7, "last 30 days": 30 };
type Period = keyof typeof DAYS;

export function PolicyPage(): ReactElement {
  const read = useRead<ActivePolicy>("/console/policy", { everyMs: 5000 });
  return (
    <Page title="Policy">
      <Loaded read={read}>
        {({ hash, path, text }) => (
          <div className="columns">
            <Section title="In force">
              <Facts
                rows={[
                  ["Source", path ?? "The built-in default. “holdpoint init” writes a file to start from."],
                  ["Hash", <code key="hash">{hash}</code>],
                ]}
              />
              {text && (
                <pre className="code">
                  <Text>{text}</Text>
                </pre>
              )}
            </Section>
            <div className="stack">
              <Playground />
              <DraftReplay active={text} />
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function DraftReplay({ active }: { active: string }): ReactElement {
  const [text, setText] = useState(active || "safety:\n  level: strict\n");
  const [period, setPeriod] = useState<Period>("last 7 days");
  const replay = useMutation({
    mutationFn: () =>
      api<Replay>("/console/replay", { body: { text, since: new Date(Date.now() - DAYS[period] * 86_400_000) } }),
  });
  const edit = (draft: string): void => {
    setText(draft);
    replay.reset();
  };
  return (
    <Section title="Replay a draft" aside={<span className="muted">Nothing is deployed.</span>}>
      <Field label="Draft policy" rows={10} value={text} onChange={edit} />
      <div className="buttons with-field">
        <Choice label="Against the" value={period} options={Object.keys(DAYS) as Period[]} onChange={setPeriod} />
        <button type="button" className="primary" disabled={replay.isPending} onClick={() => replay.mutate()}>
          {replay.isPending ? "Replaying…" : "Replay"}
        </button>
      </div>
      <Problem error={replay.error} />
      {replay.data && <Outcome replay={replay.data} />}
    </Section>
  );
}

function Outcome({
  replay: { replayed, changed, before, after, changes, notReplayed },
}: {
  replay: Replay;
}): ReactElement {
  return (
    <>
      <p role="status">
        {changed.toLocaleString("en")} of {plural(replayed, "action")} would be decided differently. Questions go from{" "}
        {before.ask} to {after.ask}, and blocks from {before.block} to {after.block}.
      </p>
      <ul className="rows">
        {numbered(changes).map(([index, { from, to, rule, agent, count, refused, examples }]) => (
          <li key={index}>
            <span>
              <Badge>{from}</Badge> → <Badge>{to}</Badge>
            </span>
            <span>
              {plural(count, "action")} of {agent}
              {rule && `, by ${rule}`}
              {refused > 0 && <strong>, {refused} refused by a person</strong>}
              {examples.map(({ id, action }) => (
                <small key={id}>
                  <Link href={proposalLink(agent, id)}>
                    <code>
                      <Text>{action.slice(0, 120)}</Text>
                    </code>
                  </Link>
                </small>
              ))}
            </span>
          </li>
        ))}
      </ul>
      <p className="muted">Not replayed: {notReplayed.join("; ")}.</p>
    </>
  );
}
