import { type ReactElement, useState } from "react";
import type { Action, Explanation, ListedAgent, SingleAction } from "#protocol";
import { usePreview, useRead } from "../api/queries.ts";
import { actionFrom, textOf } from "../ui/action-text.ts";
import { RulingPreview } from "../ui/findings.tsx";
import { Choice, Field, Problem, Section } from "../ui/parts.tsx";

type Kind = SingleAction["kind"];

const EXAMPLES: Record<Kind, Action> = {
  shell: { kind: "shell", command: "git fetch && git reset --hard origin/main" },
  file: { kind: "file", op: "write", path: ".env", content: "DEBUG=1\n" },
  http: { kind: "http", method: "DELETE", url: "https://api.example.com/v1/orders/7" },
  sql: { kind: "sql", statement: "DELETE FROM orders" },
  tool: { kind: "tool", server: "filesystem", name: "read_file", arguments: { path: "README.md" } },
  intent: { kind: "intent", text: "scale nginx to 5" },
};

export function Playground(): ReactElement {
  const agents = useRead<ListedAgent[]>("/console/agents").data?.map(({ name }) => name) ?? [];
  const [kind, setKind] = useState<Kind>("shell");
  const [text, setText] = useState(textOf(EXAMPLES.shell));
  const [chosen, setAgent] = useState<string>();
  const [platform, setPlatform] = useState("");
  const [environment, setEnvironment] = useState("");
  const agent = chosen ?? agents[0];
  const { action, problem } = actionFrom(text, EXAMPLES[kind]);
  const context = { platform: platform || undefined, environment: environment || undefined };
  const preview = usePreview<Explanation>("/console/explain", action && agent ? { agent, action, context } : undefined);
  const changeKind = (next: Kind): void => {
    setKind(next);
    setText(textOf(EXAMPLES[next]));
  };
  return (
    <Section
      title="Playground"
      aside={<span className="muted">Nothing runs. Stops, grants and limits are left out.</span>}
    >
      <div className="filters">
        <Choice label="Kind" value={kind} options={Object.keys(EXAMPLES) as Kind[]} onChange={changeKind} />
        <Choice label="Agent" value={agent ?? ""} options={agents} onChange={setAgent} />
        <Field label="Platform" placeholder="cli" value={platform} onChange={setPlatform} />
        <Field label="Environment" value={environment} onChange={setEnvironment} />
      </div>
      <Field label="Action" rows={4} value={text} onChange={setText} />
      <Problem error={problem ?? preview.error} />
      {preview.data?.sawWorkspace === false && (
        <p className="muted">
          No executor could look at this agent's workspace, so this is judged by its text alone. A real proposal may be
          treated more strictly.
        </p>
      )}
      <RulingPreview ruling={preview.data} isCurrent={preview.isCurrent} />
    </Section>
  );
}
