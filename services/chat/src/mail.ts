import { chatOutboxQueue, consume, type Letter, messageTo } from "#bus";
import { type ChatPlatform, sha256 } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { deliver, type Platform } from "./platform.ts";

export async function isDone({ done }: Dependencies, name: string): Promise<boolean> {
  return (await done.get(sha256(name))) === true;
}

/** Skips work that has been finished under this name, by any replica. Work that was interrupted is done again. */
export async function unlessDone(
  dependencies: Dependencies,
  name: string,
  work: () => Promise<unknown>,
): Promise<void> {
  if (await isDone(dependencies, name)) return;
  await work();
  await dependencies.done.put(sha256(name), true);
}

/** True for the first caller only, even if that one then fails. */
export async function claim({ done }: Dependencies, name: string): Promise<boolean> {
  return (await done.swap(sha256(name), true, 0)) !== undefined;
}

/** Stores a letter for delivery, once for each name. */
export function mail(dependencies: Dependencies, name: string, letter: Letter): Promise<void> {
  const { bus, proposals } = dependencies;
  return unlessDone(dependencies, `letter ${name}`, async () => {
    const sealed = await proposals.vault.seal(letter);
    await bus.send(messageTo(chatOutboxQueue, sealed, { id: sha256(name), key: letter.to.platform }));
  });
}

export function serveOutbox({ bus, proposals }: Dependencies, name: ChatPlatform, platform: Platform): Promise<void> {
  return consume(
    bus,
    chatOutboxQueue,
    async (sealed) => {
      const letter = await proposals.vault.open(sealed);
      await deliver(bus, `${name} ${letter.to.chat}`, () => platform.send(letter));
    },
    { key: name },
  );
}
