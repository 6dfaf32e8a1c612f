import { type ReactElement, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import type { ListedAgent } from "#protocol";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Choice, Field } from "../ui/parts.tsx";

interface Control {
  value: string;
  onChange: (value: string) => void;
}

export interface Search {
  /** For the gateway, with the page's cursor. */
  query: Record<string, string | number | undefined>;
  isFiltered: boolean;
  control(name: string): Control;
  cursors: number[];
  setCursors(cursors: number[]): void;
}

/** Filters live in the address, so that a view can be shared. */
export function useSearch(names: string[]): Search {
  const [search, setSearch] = useSearchParams();
  const [cursors, setCursors] = useState<number[]>([]);
  const filters = Object.fromEntries([...search].filter(([name, value]) => names.includes(name) && value));
  const control = (name: string): Control => ({
    value: filters[name] ?? "",
    onChange: (value) => {
      setCursors([]);
      setSearch(
        Object.entries({ ...filters, [name]: value }).filter(([, given]) => given),
        { replace: true },
      );
    },
  });
  return {
    query: { ...filters, before: cursors.at(-1) },
    isFiltered: Object.keys(filters).length > 0,
    control,
    cursors,
    setCursors,
  };
}

/** The field is in the viewer's own time zone, and the address in UTC, so that a link means the same to everyone. */
function Moment({ label, value, onChange }: Control & { label: string }): ReactElement {
  const date = new Date(value);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? "";
  return (
    <Field
      label={label}
      type="datetime-local"
      value={local}
      onChange={(typed) => onChange(new Date(typed).toJSON() ?? "")}
    />
  );
}

export const SCOPE = ["agent", "session", "place", "since", "until"];

export function ScopeFilters({ search: { control } }: { search: Search }): ReactElement {
  const enrolled = useRead<ListedAgent[]>("/console/agents").data?.map(({ name }) => name) ?? [];
  return (
    <div className="filters scope">
      <Choice label="Agent" options={[...new Set(["", ...enrolled, control("agent").value])]} {...control("agent")} />
      <Field label="Session" placeholder="id, or start*" {...control("session")} />
      <Field label="Place" placeholder="namespace, host or database" {...control("place")} />
      <Moment label="From" {...control("since")} />
      <Moment label="Until" {...control("until")} />
    </div>
  );
}

export function Pager({
  search: { cursors, setCursors },
  next,
}: {
  search: Search;
  next?: number;
}): ReactElement | null {
  if (cursors.length === 0 && !next) return null;
  return (
    <div className="buttons">
      <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
        Newer
      </button>
      <button
        type="button"
        disabled={!next || next === cursors.at(-1)}
        onClick={() => next && setCursors([...cursors, next])}
      >
        Older
      </button>
    </div>
  );
}

/** The ways to look at the record. Filters that two of them share go along. */
export function Views(): ReactElement {
  const [location] = useLocation();
  const shared = new URLSearchParams([...useSearchParams()[0]].filter(([name]) => SCOPE.includes(name)));
  const views = {
    Actions: "/activity",
    Sessions: "/sessions",
    ...(useHasRole("operator", "analyst") && { SQL: "/sql" }),
  };
  return (
    <nav className="views" aria-label="Views of the record">
      {Object.entries(views).map(([name, path]) => (
        <Link
          key={path}
          href={shared.size > 0 ? `${path}?${shared}` : path}
          aria-current={location === path ? "page" : undefined}
        >
          {name}
        </Link>
      ))}
    </nav>
  );
}
