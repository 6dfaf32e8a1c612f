import { alertsQueue, consume, type ServiceContext } from "#bus";

/** Tells people what needs their attention. */
export async function start({ bus }: ServiceContext): Promise<void> {
  await consume(bus, alertsQueue, async ({ data }) => bus.log.warn({ kind: data.kind }, data.message));
}
