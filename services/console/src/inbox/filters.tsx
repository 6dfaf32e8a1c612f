import type { ReactElement } from "react";
import type { ListedRequest } from "#protocol";
import { createStore } from "../api/store.ts";
import { Choice, Field } from "../ui/parts.tsx";
import { consequenceOf, placesOf } from "./consequence.ts";
import { isIrreversible } from "./tags.tsx";

const SWITCHES = {
  "Mine to answer": ({ bars }) => !bars.approve,
  Production: ({ production }) => production,
  Dangerous: ({ risk }) => risk === "dangerous",
  "No full undo": isIrreversible,
} satisfies Record<string, (request: ListedRequest) => boolean>;
type Switch = keyof typeof SWITCHES;

export interface Filters {
  search: string;
  agent: string;
  group: string;
  on: Switch[];
}

const NO_FILTERS: Filters = { search: "", agent: "", group: "", on: [] };
const filters = createStore(NO_FILTERS, "holdpoint.filters");
export const useFilters = (): Filters => filters.use((all) => all);
export const setFilters = (change: Partial<Filters>): void => filters.set({ ...filters.get(), ...change });
export const clearFilters = (): void => filters.set(NO_FILTERS);

function textOf(request: ListedRequest): string {
  const { id, agent, session, summary, risk, production, reasons } = request;
  const words = [id, agent, session, summary, risk, production && "production", consequenceOf(request)];
  return [...words, ...placesOf(request), ...reasons.map(({ rule }) => rule)].filter(Boolean).join("\n").toLowerCase();
}

/** A row that was answered from this tab stays under "Mine to answer", so that no row moves. */
export function matches({ search, agent, group, on }: Filters, request: ListedRequest, wasAnswered: boolean): boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const isOver = wasAnswered || (request.state !== "pending" && !request.bars.read);
  const text = words.length > 0 ? textOf(request) : "";
  return (
    (!agent || request.agent === agent) &&
    (!group || request.group === group) &&
    on.every((name) => SWITCHES[name](request) || (name === "Mine to answer" && isOver)) &&
    words.every((word) => text.includes(word))
  );
}

export function FilterBar({ waiting }: { waiting: ListedRequest[] }): ReactElement {
  const { search, agent, group, on } = useFilters();
  const agents = [...new Set([agent, ...waiting.map((request) => request.agent)])].filter(Boolean).sort();
  const flip = (name: Switch): void =>
    setFilters({ on: on.includes(name) ? on.filter((other) => other !== name) : [...on, name] });
  return (
    <search className="queue-filters">
      <Field
        label="Search"
        type="search"
        placeholder="command, place or rule"
        value={search}
        onChange={(text) => setFilters({ search: text })}
      />
      <Choice label="Agent" options={["", ...agents]} value={agent} onChange={(name) => setFilters({ agent: name })} />
      <div className="switches">
        {(Object.keys(SWITCHES) as Switch[]).map((name) => {
          const count = waiting.filter(SWITCHES[name]).length;
          return (
            <button
              key={name}
              type="button"
              className={name === "Production" && count > 0 ? "outline-danger" : undefined}
              aria-pressed={on.includes(name)}
              onClick={() => flip(name)}
            >
              {name} <span>{count}</span>
            </button>
          );
        })}
        {group && (
          <button type="button" aria-pressed onClick={() => setFilters({ group: "" })}>
            One group
          </button>
        )}
      </div>
    </search>
  );
}
