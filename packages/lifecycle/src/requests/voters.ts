import { CHAT_PLATFORMS, type ChatPlatform, LOCAL_APPROVER, type PersonProfile } from "#protocol";
import { answerersOn, type Policy, type Voter } from "#rules";
import type { Holder } from "../holder.ts";
import type { Origin } from "./vote.ts";

export interface Person extends PersonProfile, Holder {}

/** Who holds a chat id. A revoked person is found too, so that their id does not pass for a stranger's. */
export function personByChatId(people: Person[], platform: ChatPlatform, user: string): Person | undefined {
  const holders = people.filter(({ chat }) => chat?.[platform] === user);
  return holders.find(({ revoked }) => !revoked) ?? holders[0];
}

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
    guest: name === LOCAL_APPROVER,
  };
}

/** The channel of the approval that an operator gives by ordering an undo. No ballot can name it. */
export const BY_ORDERING_UNDO = "undo";

function mayVote({ roles, revoked }: Person, channel?: string): boolean {
  return !revoked && roles.includes(channel === BY_ORDERING_UNDO ? "operator" : "approver");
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
  if (person) return mayVote(person, origin.channel) ? personAsVoter(person) : undefined;
  return listed ? { name: origin.voter, groups: [], aliases: [origin.voter, user], guest: true } : undefined;
}

/** Everyone who could answer anything. */
export function allVoters(people: Person[], policy: Policy): Voter[] {
  const inChat = CHAT_PLATFORMS.flatMap((platform) =>
    (answerersOn(policy, platform) ?? []).map((user) => originOfChatUser(people, { platform, user })),
  );
  return [
    ...people.filter((person) => mayVote(person)).map(personAsVoter),
    ...inChat.flatMap((one) => voterOf(one, people, policy) ?? []),
  ];
}
