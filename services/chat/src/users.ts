import type { Bus } from "#bus";
import { asOf, type Person, personByChatId } from "#lifecycle";
import { type ChatPlatform, type EventBody, newEvent } from "#protocol";
import { type Policy, platformSettings } from "#rules";
import type { Dependencies } from "./dependencies.ts";
import { perMinute } from "./quota.ts";

const mayRecordRefusal = perMinute(60);

/** What a chat user may do. The policy service decides whether they may vote. */
export interface Rights {
  /** Their name as a person, or `slack:U123`. */
  name: string;
  /** See requests, and ask what would be allowed. */
  read: boolean;
  propose: boolean;
  stop: boolean;
}

export function rightsUnder(policy: Policy, people: Person[], platform: ChatPlatform, user: string): Rights {
  const person = personByChatId(people, platform, user);
  const name = person?.name ?? `${platform}:${user}`;
  if (person?.revoked) return { name, read: false, propose: false, stop: false };
  const settings = platformSettings(policy.settings, platform);
  const lists = (ids: string[] = []): boolean => ids.some((id) => sameId(id, user));
  const propose = lists(settings.allowed_users);
  if (platform !== "slack") return { name, read: propose, propose, stop: false };
  const stop = lists(settings.approval_allowed_users) || person?.roles.includes("operator") === true;
  return { name, read: propose || stop || person?.roles.includes("approver") === true, propose, stop };
}

/** People write a phone number as `+1 555-0100`, and WhatsApp gives it as digits. */
export function tidyId(id: string): string {
  return /^[+(]?\d[\d ()-]*$/.test(id) ? id.replace(/\D/g, "") : id;
}

function sameId(listed: string, user: string): boolean {
  return tidyId(listed) === user;
}

export function rightsOf({ policy, people }: Dependencies, platform: ChatPlatform, user: string): Rights {
  return rightsUnder(policy.current, asOf(people.values(), Date.now()), platform, user);
}

/** Where a platform's notices go. Slack's listed approvers get them directly when no channel is named. */
export function notified(policy: Policy, platform: ChatPlatform): string[] {
  const { notify, approval_allowed_users: approvers } = platformSettings(policy.settings, platform);
  return [...new Set((notify ?? (platform === "slack" ? approvers : undefined) ?? []).map(tidyId))];
}

/** The chat ids of the named users and of the members of the named groups. */
export function chatIdsOf(
  people: Person[],
  platform: ChatPlatform,
  named: { users: string[]; groups: string[] },
): string[] {
  const linked = people
    .filter(({ name, groups = [] }) => named.users.includes(name) || groups.some((one) => named.groups.includes(one)))
    .flatMap(({ chat, revoked }) => (revoked ? [] : (chat?.[platform] ?? [])));
  const direct = named.users.flatMap((user) =>
    user.startsWith(`${platform}:`) ? user.slice(platform.length + 1) : [],
  );
  return [...new Set([...linked, ...direct])];
}

/** Strangers can cause these, so a quota keeps them from filling the audit trail. */
export async function recordChatRefusal(bus: Bus, data: (EventBody & { type: "chat_refused" })["data"]): Promise<void> {
  if (mayRecordRefusal()) await bus.record(newEvent({ type: "chat_refused", data }));
}
