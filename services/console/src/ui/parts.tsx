import type { ReactElement, ReactNode } from "react";
import { Text } from "./text.tsx";

const TONES: Record<string, string> = {
  ...Object.fromEntries(
    ["allow", "safe", "allowed", "approved", "approve", "succeeded", "created", "intact", "active"].map((word) => [
      word,
      "good",
    ]),
  ),
  ...Object.fromEntries(["ask", "warning", "pending", "running", "paused", "modify"].map((word) => [word, "warn"])),
  ...Object.fromEntries(
    ["block", "dangerous", "blocked", "rejected", "reject", "failed", "unknown", "deleted", "stopped", "broken"].map(
      (word) => [word, "bad"],
    ),
  ),
};

export const toneOf = (word: string): string | undefined => TONES[word];

/** A verdict, risk or state, in its colour. */
export function Badge({ children, tone = toneOf(children) }: { children: string; tone?: string }): ReactElement {
  return <span className={`badge ${tone ?? ""}`}>{children}</span>;
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactElement {
  return (
    <section className="section">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Page({
  title,
  aside,
  children,
}: {
  title: ReactNode;
  aside?: ReactNode;
  children: ReactNode;
}): ReactElement {
  return (
    <div className="page">
      <header>
        <h1>{title}</h1>
        {aside}
      </header>
      {children}
    </div>
  );
}

export function Problem({ error }: { error: { message: string } | null | undefined }): ReactElement | null {
  if (!error) return null;
  return (
    <p className="notice bad" role="alert">
      <Text>{error.message}</Text>
    </p>
  );
}

interface LoadedProps<Data> {
  read: { data?: Data; error: Error | null };
  children: (data: Data) => ReactNode;
}

/** Keeps showing the last data while a newer read fails; the banner tells of a lost connection. */
export function Loaded<Data>({ read: { data, error }, children }: LoadedProps<Data>): ReactNode {
  if (data !== undefined) return children(data);
  return error ? <Problem error={error} /> : <p className="muted loading">Loading…</p>;
}

/** Rows with no value are left out. */
export function Facts({ rows }: { rows: [string, ReactNode][] }): ReactElement {
  return (
    <dl className="facts">
      {rows
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{typeof value === "string" ? <Text>{value}</Text> : value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly Value[];
  onChange: (value: Value) => void;
}

/** The empty option reads "any". */
export function Choice<Value extends string>({ label, value, options, onChange }: ChoiceProps<Value>): ReactElement {
  return (
    <label className="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.target.value as Value)}>
        {options.map((option) => (
          <option key={option} value={option}>
            {option || "any"}
          </option>
        ))}
      </select>
    </label>
  );
}

interface FieldProps {
  label: ReactNode;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  /** With this many rows, it is an editor for code. */
  rows?: number;
  type?: "search" | "datetime-local";
}

export function Field({ label, value, onChange, placeholder, rows, type }: FieldProps): ReactElement {
  const Control = rows ? "textarea" : "input";
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: Control is an input or a textarea.
    <label className="field">
      <span>{label}</span>
      <Control
        value={value}
        rows={rows}
        type={type}
        placeholder={placeholder}
        spellCheck={false}
        autoCapitalize="off"
        autoComplete="off"
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  );
}

/** Pairs each item with its position, as a key for lists that are never reordered. */
export function numbered<Item>(items: readonly Item[]): [number, Item][] {
  return [...items.entries()];
}
