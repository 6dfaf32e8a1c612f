import type { ChatPlatform } from "#protocol";
import { CHAT_PLATFORMS } from "#protocol";
import { answerersOn, type Policy, type Voter } from "#rules";
import type { Origin } from "../channels/approvals.ts";
import { type Person, personByChatId } from "../channels/identity.ts";
import { LOCAL_NAMES } from "../secrets/secrets.ts";

export interface ChatUser {
  platform: ChatPlatform;
  user: string;
}

export function originOfChatUser(people: Person[], { platform, user }: ChatUser): Origin {
  return { voter: personByChatId(people, platform, user)?.name ?? `${platform}:${user}`, channel: platform, user };
}

export function personAsVoter({ name, groups = [], oidcSubject, chat = {} }: Person): Voter {
  const ids = Object.entries(chat).flatMap(([platform, user]) => [user, `${platform}:${user}`]);
  return {
    name,
    groups,
    aliases: [name, ...ids, ...(oidcSubject ? [oidcSubject] : [])],
    guest: name === LOCAL_NAMES.approver,
  };
}

function mayVote({ roles, revoked }: Person): boolean {
  return !revoked && roles.includes("approver");
}

/** The voter behind an answer, if they have the right to vote as things stand now. */
export function voterOf(origin: Origin, people: Person[], policy: Policy): Voter | undefined {
  const platform = CHAT_PLATFORMS.find((name) => name === origin.channel);
  const { user = "" } = origin;
  const person = platform ? personByChatId(people, platform, user) : people.find(({ name }) => name === origin.voter);
  const listed = platform && answerersOn(policy, platform)?.includes(user);
  if (listed === false) return undefined;
  // A chat id that has passed to someone else does not carry the old holder's votes and grants with it.
  if (person && person.name !== origin.voter && origin.voter !== `${platform}:${user}`) return undefined;
  if (person) return mayVote(person) ? personAsVoter(person) : undefined;
  return listed ? { name: origin.voter, groups: [], aliases: [origin.voter, user], guest: true } : undefined;
}

/** Everyone who could answer anything. */
export function allVoters(people: Person[], policy: Policy): Voter[] {
  const inChat = CHAT_PLATFORMS.flatMap((platform) =>
    (answerersOn(policy, platform) ?? []).map((user) => originOfChatUser(people, { platform, user })),
  );
  return [...people.filter(mayVote).map(personAsVoter), ...inChat.flatMap((one) => voterOf(one, people, policy) ?? [])];
}
