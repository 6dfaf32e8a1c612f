import { type Database, listLiteral } from "../clickhouse/database.ts";

/** When each agent last proposed anything, since it was last enrolled. */
export async function lastUses(database: Database, agents: string[]): Promise<Record<string, string>> {
  const rows = await database.select<{ agent: string; used: string }>(
    `SELECT agent, maxIf(time, type = 'proposed') AS used FROM chain
    WHERE type IN ('proposed', 'agent_added') AND NOT imported AND agent IN ${listLiteral(agents)}
    GROUP BY agent HAVING used >= maxIf(time, type = 'agent_added') AND countIf(type = 'proposed') > 0`,
  );
  return Object.fromEntries(rows.map(({ agent, used }) => [agent, used]));
}
