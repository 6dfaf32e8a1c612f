import { z } from "zod";
import { type Environment, OTLP_POSITION, positionsBucket, readSettings, type ServiceContext } from "#bus";
import { isLoopback, newEvent } from "#protocol";
import { Publisher } from "./chain/publisher.ts";
import { trim } from "./chain/retention.ts";
import type { ChainWriter } from "./chain/writer.ts";
import type { Database } from "./clickhouse/database.ts";
import { repeat } from "./schedule.ts";

const RETENTION_EVERY_SECONDS = 6 * 3600;

const outsideUrl = (example: string, credential: string): z.ZodURL =>
  z
    .url({ protocol: /^https?$/, abort: true, error: `use a URL such as ${example}` })
    .refine((url) => !new URL(url).username, `put the credential in ${credential}`);

const settingsSchema = z.object({
  HOLDPOINT_CHECKPOINT_SECONDS: z.coerce.number().min(1).default(300),
  HOLDPOINT_CHECKPOINT_URL: outsideUrl("https://host/checkpoints", "HOLDPOINT_CHECKPOINT_TOKEN")
    .refine((url) => url.startsWith("https:") || isLoopback(new URL(url).hostname), "use https beyond this machine")
    .optional(),
  HOLDPOINT_CHECKPOINT_TOKEN: z.string().optional(),
  HOLDPOINT_OTLP_URL: outsideUrl("https://collector:4318", "OTEL_EXPORTER_OTLP_HEADERS").optional(),
  HOLDPOINT_AUDIT_RETENTION_DAYS: z.coerce.number().int().min(1).max(36_500).optional(),
});

type Upkeep = z.output<typeof settingsSchema>;

export const readUpkeep = (env: Environment): Upkeep => readSettings(settingsSchema, env);

/** Publishes checkpoints, and drops what is older than the retention. */
export function keepUp(
  { bus, stateDir }: ServiceContext,
  settings: Upkeep,
  database: Database,
  writer: ChainWriter,
): void {
  const { HOLDPOINT_CHECKPOINT_URL: url, HOLDPOINT_CHECKPOINT_TOKEN: token } = settings;
  const publisher = new Publisher(stateDir, url ? { url, token } : undefined);
  const keepCheckpoint = async (): Promise<void> => {
    const { signed } = await writer.settle();
    if (!signed) return;
    await publisher.write(signed);
    await publisher.send(signed);
  };
  repeat(bus, "checkpoint", () => settings.HOLDPOINT_CHECKPOINT_SECONDS, keepCheckpoint);
  bus.lifetime.onClose(keepCheckpoint);

  const days = settings.HOLDPOINT_AUDIT_RETENTION_DAYS;
  if (!days) return;
  const retain = async (): Promise<void> => {
    const cutoff = new Date(Date.now() - days * 86_400_000);
    const sentThrough = settings.HOLDPOINT_OTLP_URL
      ? ((await (await bus.store(positionsBucket)).get(OTLP_POSITION))?.seq ?? 0)
      : undefined;
    const broken = await trim(
      { database, writer, keepCheckpoint, sentThrough, stopping: bus.lifetime.stopping },
      cutoff,
    );
    if (!broken) return;
    const message = `Retention dropped nothing, because the record does not verify. ${broken.problem}`;
    await bus.record(newEvent({ type: "alert", data: { kind: "chain_broken", message, evidence: broken } }));
  };
  repeat(bus, "retention", () => RETENTION_EVERY_SECONDS, retain);
}
