import { useMutation } from "@tanstack/react-query";
import type { ReactElement } from "react";
import type { Rows } from "#protocol";
import { api } from "../api/http.ts";
import { createStore } from "../api/store.ts";
import { Field, numbered, Page, Problem } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";
import { Views } from "./filters.tsx";

const MOST_SHOWN = 1000;
const draft = createStore(
  "SELECT time, agent, summary, allowed_by, state FROM proposals ORDER BY time DESC LIMIT 20",
  "holdpoint.sql",
);

export function SqlPage(): ReactElement {
  const query = draft.use((text) => text);
  const run = useMutation({ mutationFn: () => api<Rows>("/v1/audit/sql", { body: { query } }) });
  return (
    <Page title="Activity">
      <Views />
      <Field
        label="One SELECT, on events, proposals, verdicts, decisions, effects, approvals, votes, alerts or minutes"
        rows={5}
        value={query}
        onChange={draft.set}
      />
      <div className="buttons">
        <button
          type="button"
          className="primary"
          disabled={run.isPending || !query.trim()}
          onClick={() => run.mutate()}
        >
          {run.isPending ? "Running…" : "Run"}
        </button>
        <span role="status" className="muted">
          {run.data &&
            `${plural(run.data.length, "row")}${run.data.length > MOST_SHOWN ? `, of which ${MOST_SHOWN.toLocaleString("en")} are shown` : ""}`}
        </span>
      </div>
      <Problem error={run.error} />
      {run.data?.[0] && <Table columns={Object.keys(run.data[0])} rows={run.data.slice(0, MOST_SHOWN)} />}
    </Page>
  );
}

function Table({ columns, rows }: { columns: string[]; rows: Rows }): ReactElement {
  const cell = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
    <div className="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {numbered(rows).map(([index, row]) => (
            <tr key={index}>
              {columns.map((name) => (
                <td key={name}>
                  <Text>{cell(row[name])}</Text>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
