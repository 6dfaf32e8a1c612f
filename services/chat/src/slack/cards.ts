import {
  consume,
  RetryLater,
  requestDetail,
  type SeenRequest,
  type SlackCard,
  type SlackCards,
  type Store,
  slackCardsBucket,
  slackMessagesBucket,
  slackNoticesQueue,
} from "#bus";
import { type Notice, recordKey, refOf } from "#lifecycle";
import { type ProposalRef, type RequestDetail, sha256, subjectToken } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { mail } from "../mail.ts";
import { deliver, SEND_TIMEOUT_MS } from "../platform.ts";
import { quoted, say } from "../post.ts";
import { chatIdsOf, notified } from "../users.ts";
import { type CallSlack, NO_PREVIEWS } from "./api.ts";
import type { SlackContent } from "./blocks.ts";
import { cardOf, mentionsOf, replacedCard } from "./card.ts";

const HOLD_MS = SEND_TIMEOUT_MS + 5000;
const HELD_RETRY_MS = 200;

/** Stores a request's cards as they now stand, and renews the hold on them. */
type Save = (cards: SlackCard[]) => Promise<void>;

const messageKey = (channel: string, ts: string): string => `message.${subjectToken(`${channel}:${ts}`)}`;
const isHeld = (entry?: SlackCards): boolean => (entry?.heldUntil ?? 0) > Date.now();
const fingerprint = (content: SlackContent): string => sha256(JSON.stringify(content));
const seenAs = (request: RequestDetail): SeenRequest => ({ ...refOf(request), digest: request.digest });

/** Keeps each request's Slack messages in step with its record. */
export class Cards {
  readonly #dependencies: Dependencies;
  readonly #slack: CallSlack;
  readonly #cards: Store<SlackCards>;
  readonly #index: Store<SeenRequest>;

  private constructor(
    dependencies: Dependencies,
    slack: CallSlack,
    cards: Store<SlackCards>,
    index: Store<SeenRequest>,
  ) {
    this.#dependencies = dependencies;
    this.#slack = slack;
    this.#cards = cards;
    this.#index = index;
  }

  static async serve(dependencies: Dependencies, slack: CallSlack): Promise<Cards> {
    const { bus } = dependencies;
    const cards = new Cards(
      dependencies,
      slack,
      await bus.store(slackCardsBucket),
      await bus.store(slackMessagesBucket),
    );
    await consume(bus, slackNoticesQueue, (notice, { id }) => cards.#follow(notice, id));
    return cards;
  }

  /** The request that a message shows, if it shows one. People can see a message before Slack has told us its id. */
  async shownBy(channel: string, ts: string): Promise<SeenRequest | undefined> {
    const isNew = Math.abs(Date.now() - Number(ts) * 1000) < HOLD_MS;
    const seen = await this.#index.get(messageKey(channel, ts));
    if (!seen && isNew) throw new RetryLater(HELD_RETRY_MS);
    return seen;
  }

  #follow(notice: Notice, deliveryId: string): Promise<void> {
    const { proposals } = this.#dependencies;
    return this.#holding(notice, async (known, save) => {
      const record = await proposals.find(notice);
      if (!record?.approval) return;
      const cards = await this.#show(await requestDetail(proposals, record), known, save);
      if (record.state !== "pending" || (notice.type !== "reminder" && notice.type !== "escalated")) return;
      for (const card of cards) await this.#nudge(notice, deliveryId, card);
    });
  }

  async #holding(ref: ProposalRef, work: (cards: SlackCard[], save: Save) => Promise<void>): Promise<void> {
    const key = recordKey(ref);
    const entry = await this.#cards.entry(key);
    if (isHeld(entry.value)) throw new RetryLater(HELD_RETRY_MS);
    let { revision } = entry;
    let cards = entry.value?.cards ?? [];
    const save: Save = async (changed) => {
      const written = await this.#cards.swap(key, { cards: changed, heldUntil: Date.now() + HOLD_MS }, revision);
      if (!written) throw new RetryLater(HELD_RETRY_MS);
      [cards, revision] = [changed, written];
    };
    await save(cards);
    try {
      await work(cards, save);
    } finally {
      await this.#cards.swap(key, { cards }, revision);
    }
  }

  async #show(request: RequestDetail, known: SlackCard[], save: Save): Promise<SlackCard[]> {
    const { bus, policy, people } = this.#dependencies;
    const asked = request.routes.flatMap((route) => chatIdsOf(people.values(), "slack", route));
    const content = cardOf(request, [...new Set(asked)]);
    const cards = new Map(known.map((card) => [card.target, card]));
    const about = { agent: request.agent, proposalId: request.id };
    const attempt = async (target: string, work: () => Promise<SlackCard>): Promise<void> => {
      await deliver(bus, `slack ${target}`, async () => cards.set(target, await work()), about);
      await save([...cards.values()]);
    };
    for (const target of new Set([...cards.keys(), ...notified(policy.current, "slack")])) {
      const card = cards.get(target);
      const replaced = card?.digest !== request.digest && request.state === "pending";
      if (card) await attempt(target, () => this.#update(card, replaced ? replacedCard(request) : content));
      if (!card || replaced) await attempt(target, () => this.#post(target, request, content));
    }
    return [...cards.values()];
  }

  async #post(target: string, request: RequestDetail, content: SlackContent): Promise<SlackCard> {
    const lead = await this.#leadingCard(target, request);
    const thread = lead?.thread ?? lead?.ts;
    const { channel = target, ts = "" } = await this.#slack(({ chat }) =>
      chat.postMessage({ channel: lead?.channel ?? target, thread_ts: thread, ...content, ...NO_PREVIEWS }),
    );
    await this.#index.put(messageKey(channel, ts), seenAs(request));
    return { target, channel, ts, thread, digest: request.digest, shown: fingerprint(content) };
  }

  /** The card of an earlier like request that still waits. Without one, this request leads its group. */
  async #leadingCard(target: string, request: RequestDetail): Promise<SlackCard | undefined> {
    if (request.state !== "pending") return undefined;
    const key = `group.${sha256(`${request.agent} ${request.group}`)}`;
    const { value: lead, revision } = await this.#index.entry(key);
    if (lead?.id === request.id) return undefined;
    if (!lead || (await this.#dependencies.proposals.find(lead))?.state !== "pending") {
      return (await this.#index.swap(key, seenAs(request), revision)) ? undefined : this.#leadingCard(target, request);
    }
    const entry = await this.#cards.get(recordKey(lead));
    const card = entry?.cards.find((each) => each.target === target);
    if (!card && isHeld(entry)) throw new RetryLater(HELD_RETRY_MS);
    return card;
  }

  async #update(card: SlackCard, content: SlackContent): Promise<SlackCard> {
    const { channel, ts } = card;
    const shown = fingerprint(content);
    if (shown !== card.shown) await this.#slack(({ chat }) => chat.update({ channel, ts, ...content }));
    return { ...card, shown };
  }

  /** Changing a message notifies nobody, so a reminder is a reply in its thread. */
  #nudge(notice: Notice, deliveryId: string, { channel, ts, thread = ts }: SlackCard): Promise<void> {
    const words = notice.type === "escalated" ? " has escalated." : " still waits for an answer.";
    const mentions = mentionsOf(chatIdsOf(this.#dependencies.people.values(), "slack", notice));
    const post = say("Request ", quoted(notice.id), words, ...mentions);
    const to = { platform: "slack", chat: channel, thread } as const;
    return mail(this.#dependencies, `${deliveryId} ${channel}`, { to, post, unprompted: true });
  }
}
