import { z } from "zod";
import { WEEKDAYS, type Weekday } from "../match/time-window.ts";
import { listField, namedField, sectionField, textField } from "./fields.ts";

const DAY_NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const RANGE = / to |[-–]/;

/** Text that `read` understands. It gives undefined for any other. */
function readWith<Value>(read: (text: string) => Value | undefined, advice: string): z.ZodType<Value> {
  return z.string(advice).transform((text, context) => {
    const value = read(text.trim());
    if (value !== undefined) return value;
    context.issues.push({ code: "custom", message: advice, input: text });
    return z.NEVER;
  });
}

function readDays(text: string): Weekday[] | undefined {
  const ends = text
    .toLowerCase()
    .split(RANGE)
    .map((end) => end.trim());
  const [first = -1, last = first] = ends.map((end) =>
    DAY_NAMES.findIndex((day) => end.length >= 3 && day.startsWith(end)),
  );
  if (first < 0 || last < 0 || ends.length > 2) return undefined;
  return [...WEEKDAYS, ...WEEKDAYS].slice(first, last + (last < first ? 8 : 1));
}

function readTime(text: string): string | undefined {
  const time = text.trim().padStart(5, "0");
  return /^(([01]\d|2[0-3]):[0-5]\d|24:00)$/.test(time) ? time : undefined;
}

function readHours(text: string): { start: string; end: string } | undefined {
  const ends = text.split(RANGE).map(readTime);
  const [start, end] = ends;
  return start && end && start !== end && ends.length === 2 ? { start, end } : undefined;
}

function momentField(timeOfBareDate: string): z.ZodType<string> {
  return readWith((text) => {
    const [, date, written = timeOfBareDate] = /^(\d{4}-\d\d-\d\d)(?:[T ]+(\d+:\d\d)(?::00)?)?$/.exec(text) ?? [];
    const time = readTime(written);
    return time && z.iso.date().safeParse(date).success ? `${date} ${time}` : undefined;
  }, "use a date such as 2026-12-24, or 2026-12-24 18:00, in the window's time zone");
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en-US", { timeZone }));
  } catch {
    return false;
  }
}

const windowSection = sectionField({
  time_zone: textField.refine(isTimeZone, "use a time zone such as Europe/Berlin or UTC"),
  days: listField(readWith(readDays, "use a day such as mon, or a range such as mon-fri"))
    .transform((ranges) => ranges.flat())
    .optional(),
  hours: readWith(readHours, "use two different times on the 24-hour clock, such as 09:00-17:30").optional(),
  from: momentField("00:00").optional().describe("The first day or moment."),
  until: momentField("24:00").optional().describe("The last day, or the moment at which it ends."),
})
  .refine(({ days, hours, from, until }) => days?.length || hours || from || until, "set days, hours, from or until")
  .refine(({ from, until }) => !from || !until || from < until, { path: ["until"], error: "must be after from" });

export const windowsSection = namedField(windowSection);
