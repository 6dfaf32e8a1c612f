import { type ReactElement, useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
setInterval(() => {
  for (const listener of listeners) listener();
}, 1000);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Reads something that follows from the time, and draws again only when that changes. */
export function useClock<Value>(read: () => Value): Value {
  return useSyncExternalStore(subscribe, read);
}

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds < 10 ? Number(seconds.toFixed(1)) : Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

function timeLeft(deadline: string, exact: boolean): string {
  const seconds = Math.max(0, Math.floor((Date.parse(deadline) - Date.now()) / 1000));
  if (!exact || seconds >= 3600) return duration(seconds);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function Countdown({ deadline, exact = false }: { deadline: string; exact?: boolean }): ReactElement {
  const text = useClock(() => timeLeft(deadline, exact));
  return <time dateTime={deadline}>{text}</time>;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export function formatTime(time: string | number): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? CLOCK : DAY_AND_CLOCK).format(date);
}

export function Time({ at }: { at: string }): ReactElement {
  return (
    <time dateTime={at} title={at}>
      {formatTime(at)}
    </time>
  );
}

/** As `duration`, but to the second where rounding to minutes would mislead. */
export function closeDuration(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 || whole >= 600 || whole % 60 === 0
    ? duration(whole < 60 ? seconds : whole)
    : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
