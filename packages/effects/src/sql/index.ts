import type { Effect, SqlDialect } from "#protocol";
import { effect } from "../effect.ts";
import { fileEffects } from "../files/file-effects.ts";
import { at, runShell, type Scene, spend, TooComplex, withMarkers } from "../scene.ts";
import { UNKNOWN } from "../text.ts";
import { CLIENTS, type SqlClient } from "./clients.ts";
import type { Finding } from "./finding.ts";
import { judgeAnyDialect, judgeScript } from "./script.ts";
import { afterSwitches, reconnectionEffects } from "./switches.ts";

export interface Sql {
  statement: string;
  dialect?: SqlDialect;
  database?: string;
  host?: string;
  /** The text goes to the dialect's own client, which takes commands such as `\d` and `.tables` too. */
  toClient?: boolean;
}

function effectsOf(finding: Finding, { dialect, database, host }: Sql, scene: Scene): Effect[] {
  if (finding.does === "run") return runShell(finding.command, scene);
  if ("path" in finding)
    return fileEffects(scene, finding.does === "read-file" ? "read" : "write", finding.path ?? UNKNOWN);
  const { does, why, grave, safer, target = database ?? "database" } = finding;
  const kind = does === "secret" ? "secret.read" : (`database.${does}` as const);
  const risk = grave ? "dangerous" : undefined;
  return [effect(scene, kind, target, why, { risk, safer, host, scope: "remote", network: dialect !== "sqlite" })];
}

export function classifySql(sql: Sql, outer: Scene): Effect[] {
  const { statement, dialect, toClient } = sql;
  const work = statement.length * (dialect ? 2 : 4);
  if (work > outer.reading.fuel) throw new TooComplex("it runs more SQL than can be read at once");
  spend(outer, work);
  const named = withMarkers(outer, [sql.database, sql.host]);
  const scene = afterSwitches(sql.database === undefined ? named : at(named, { database: sql.database }), statement);
  const client = (Object.keys(CLIENTS) as SqlClient[]).find((name) => toClient && CLIENTS[name].dialect === dialect);
  const findings = dialect ? judgeScript(statement, dialect, client) : judgeAnyDialect(statement);
  const effects = [...new Set(findings)].flatMap((finding) => effectsOf(finding, sql, scene));
  return client ? [...effects, ...reconnectionEffects(scene, statement)] : effects;
}
