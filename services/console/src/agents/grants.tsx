import type { ReactElement } from "react";
import type { GrantTerms, StandingGrant } from "#protocol";
import { describeEffect } from "#protocol/place";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { Confirm } from "../ui/dialog.tsx";
import { Badge, Loaded, numbered, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { formatTime } from "../ui/time.tsx";

export function GrantTermsView({ terms, verb = "may do" }: { terms: GrantTerms; verb?: string }): ReactElement {
  const { agent, session, workspace, environment, command, covers, expiresAt, uses } = terms;
  const bounds = [
    session && `in the session ${session}`,
    workspace && `in ${workspace}`,
    environment && `in ${environment}`,
    command && `for what “${command}” sends`,
    uses && plural(uses, "time"),
    expiresAt ? `until ${formatTime(expiresAt)}` : "until revoked",
  ];
  return (
    <div>
      <p>
        <Text>{`${agent} ${verb} this without asking, ${bounds.filter(Boolean).join(", ")}:`}</Text>
      </p>
      <ul className="rows effects">
        {numbered(covers).map(([index, { risk, kind, target, place }]) => (
          <li key={index}>
            <Badge>{risk}</Badge>
            <code className="muted">{kind}</code>
            <code>
              <Text>{describeEffect({ why: target, place })}</Text>
            </code>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Grants({ agent }: { agent: string }): ReactElement {
  const read = useRead<StandingGrant[]>("/v1/grants", { everyMs: 10_000 });
  return (
    <Section title="Standing grants">
      <Loaded read={read}>
        {(all) => {
          const grants = all.filter((grant) => grant.agent === agent);
          if (grants.length === 0)
            return <p className="muted">None. An approver gives one while answering a request.</p>;
          return grants.map((grant) => (
            <div key={grant.id} className="standing-grant">
              <GrantTermsView terms={grant} />
              <span className="muted">
                By {grant.by}, used {plural(grant.used, "time")}
              </span>
              <Confirm
                label="Revoke grant"
                title="Revoke this grant?"
                verb="Revoke now"
                act={() => api(`/v1/grants/${grant.id}`, { method: "DELETE" })}
              >
                <p>The agent will be asked about these effects again.</p>
              </Confirm>
            </div>
          ));
        }}
      </Loaded>
    </Section>
  );
}
