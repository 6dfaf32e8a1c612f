import type { ReactElement } from "react";
import type { ActivePolicy, AuditReply } from "#protocol";
import { describePolicyChange } from "#protocol/policy-change";
import { useRead } from "../api/queries.ts";
import { Diff } from "../ui/diff.tsx";
import { Facts, Loaded, Page, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { Time } from "../ui/time.tsx";
import { Playground } from "./playground.tsx";
import { DraftReplay } from "./replay.tsx";

const MOST_CHANGES = 10;

export function PolicyPage(): ReactElement {
  const read = useRead<ActivePolicy>("/console/policy", { everyMs: 5000 });
  return (
    <Page title="Policy">
      <Loaded read={read}>
        {({ hash, path, text }) => (
          <div className="columns">
            <div className="stack">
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
              <Changes version={hash} />
            </div>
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

function Changes({ version }: { version: string }): ReactElement {
  const read = useRead<AuditReply<"policies">>("/v1/audit/policies", { query: { limit: MOST_CHANGES }, version });
  return (
    <Section title="Latest changes">
      <Loaded read={read}>
        {({ changes }) => (
          <ol className="timeline">
            {changes.map(({ seq, time, data, diff }) => (
              <li key={seq}>
                <details>
                  <summary>
                    <Time at={time} />
                    <code>{String(data.policyHash).slice(0, 12)}</code>
                    <span>
                      <Text>{describePolicyChange(data)}</Text>
                    </span>
                  </summary>
                  {diff && <Diff diff={diff} />}
                  <pre className="code">
                    <Text>{String(data.text ?? "No text was recorded.")}</Text>
                  </pre>
                </details>
              </li>
            ))}
          </ol>
        )}
      </Loaded>
    </Section>
  );
}
