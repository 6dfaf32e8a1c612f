// One connection's work for a task, within its time, and with the server's errors sorted by what they mean.
import { setTimeout as sleep } from "node:timers/promises";
import { HIDDEN } from "#effects";
import { HoldpointError, messageOf } from "#protocol";
import type { Ran } from "../../job.ts";
import type { Output } from "../../output.ts";
import { bounded } from "../../remote/bounded.ts";
import { type Database, PREVIEW_SECONDS, type Task, Uncertain, Unpreviewable } from "../system.ts";
import { Connection, sqlStateOf } from "./connection.ts";

const MOST_TRIES = 10;
const CONFLICT = /^40(?:001|P01)$/;
/** Locks, time-outs, conflicts, and a server that is busy or gone. The statement itself may be sound. */
const PASSING = /^(?:08|40|53|55P03|57)/;

export interface Link {
  connection: Connection;
  connect(): Promise<Connection>;
  print: Output["push"];
}

/** An error about a value quotes it, and the agent may not be meant to see that value. */
function withoutValues(error: unknown): string {
  const code = sqlStateOf(error) ?? "";
  if (code.startsWith("P0")) return "a trigger or function raised an exception";
  return code.startsWith("22") ? messageOf(error).replace(/".*"/s, `"${HIDDEN}"`) : messageOf(error);
}

/** `work` gives an exit code, or nothing if its change may not be made. It is tried again after a conflict. */
export async function inSession(
  task: Task,
  database: Database,
  work: (link: Link) => Promise<number | undefined>,
): Promise<Ran | undefined> {
  const seconds = task.isPreview ? Math.min(PREVIEW_SECONDS, task.limits.seconds) : task.limits.seconds;
  let isLetGo = true;
  const attempt = async (print: Link["print"], signal: AbortSignal): Promise<number> => {
    const connect = (): Promise<Connection> => Connection.open(database, signal, seconds);
    for (let tries = 1; ; tries++) {
      let connection: Connection | undefined;
      try {
        connection = await connect();
        const exitCode = await work({ connection, connect, print });
        isLetGo = exitCode !== undefined;
        return exitCode ?? 1;
      } catch (error) {
        const code = sqlStateOf(error);
        if (isOwn(error) || error instanceof HoldpointError || signal.aborted) throw error;
        if (CONFLICT.test(code ?? "") && !task.hasAsked() && tries < MOST_TRIES)
          await sleep(Math.random() * 20 * tries);
        else if (!task.isPreview) throw database.mask.length > 0 ? new Error(withoutValues(error)) : error;
        else if (!code || PASSING.test(code))
          throw new Unpreviewable(`The database did not answer its preview: ${messageOf(error)}.`);
        else
          throw new HoldpointError("invalid_request", `It cannot run, so nobody was asked: ${withoutValues(error)}.`);
      } finally {
        await connection?.close();
      }
    }
  };
  const isOwn = (error: unknown): boolean => error instanceof Unpreviewable || error instanceof Uncertain;
  const ran = await bounded({ ...task, limits: { ...task.limits, seconds } }, attempt, isOwn);
  if (task.isPreview && ran.limit)
    throw new Unpreviewable(`Its preview reached the ${ran.limit} limit, and was rolled back.`);
  return isLetGo ? ran : undefined;
}
