export const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"] as const;
export type Weekday = (typeof WEEKDAYS)[number];

/** Times are `HH:MM` and dates are `YYYY-MM-DD HH:MM`, on the zone's wall clock, so they compare as text. */
export interface WindowSettings {
  time_zone: string;
  days?: Weekday[];
  hours?: { start: string; end: string };
  from?: string;
  until?: string;
}

export type TimeWindow = (now: Date) => boolean;

const MINUTE_MS = 60_000;

function holds({ days, hours, from, until }: WindowSettings, date: string, time: string): boolean {
  const moment = `${date} ${time}`;
  if ((from !== undefined && moment < from) || (until !== undefined && moment >= until)) return false;
  const { start, end } = hours ?? { start: "00:00", end: "24:00" };
  // Hours that run past midnight belong to the day on which they began.
  const sinceYesterday = end < start && time < end;
  if (!sinceYesterday && (time < start || (start < end && time >= end))) return false;
  const weekday = WEEKDAYS[(new Date(date).getUTCDay() + (sinceYesterday ? 5 : 6)) % 7];
  return days === undefined || days.some((day) => day === weekday);
}

export function compileWindow(settings: WindowSettings): TimeWindow {
  const two = "2-digit";
  const clock = new Intl.DateTimeFormat("en-US", {
    timeZone: settings.time_zone,
    hourCycle: "h23",
    year: "numeric",
    month: two,
    day: two,
    hour: two,
    minute: two,
  });
  // Reading a zone's clock costs more than the rest of a decision, and the answer stands for a minute.
  let last = { minute: Number.NaN, open: false };
  return (now) => {
    const minute = Math.floor(now.getTime() / MINUTE_MS);
    if (minute !== last.minute) {
      const part = Object.fromEntries(clock.formatToParts(now).map(({ type, value }) => [type, value]));
      last = { minute, open: holds(settings, `${part.year}-${part.month}-${part.day}`, `${part.hour}:${part.minute}`) };
    }
    return last.open;
  };
}
