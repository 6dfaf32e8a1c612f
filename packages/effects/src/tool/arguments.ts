// A path, statement, command or address inside a call is judged as what it is.
import type { Effect, SqlDialect } from "#protocol";
import { effect } from "../effect.ts";
import { type FileOp, fileEffects, moveEffects } from "../files/file-effects.ts";
import { inFolder } from "../files/paths.ts";
import { classifyHttp } from "../http/index.ts";
import { elsewhere, runProgram, runShell } from "../scene.ts";
import { inlineEffects } from "../spec/languages.ts";
import { classifySql } from "../sql/index.ts";
import { UNKNOWN } from "../text.ts";
import type { ToolCall } from "./call.ts";

const DIALECTS: [RegExp, SqlDialect][] = [
  [/postgres|^pg|supabase|neon|cockroach|redshift|timescale/, "postgres"],
  [/mysql|maria|planetscale|tidb/, "mysql"],
  [/sqlite|turso|libsql|\bd1/, "sqlite"],
  [/clickhouse|chdb/, "clickhouse"],
];

export function sqlEffects(call: ToolCall): Effect[] {
  const dialect = DIALECTS.find(([pattern]) => pattern.test(call.server) || pattern.test(call.name))?.[1];
  const isSearch = /search|docs/.test(call.name);
  const isDatabase =
    dialect !== undefined || /sql|database|\bdb|snowflake|bigquery|duck|warehouse/.test(call.server + call.name);
  const looksLikeSql = (text: string): boolean =>
    /^\s*(?:select\s|with\s+\w+\s+as|insert\s+into|update\s+\S+\s+set|delete\s+from|truncate\s|(?:drop|alter|create)\s+(?:table|database|schema))/i.test(
      text,
    );
  const queries = isSearch ? [] : call.texts("query queries q").filter((text) => isDatabase || looksLikeSql(text));
  const underOtherKeys =
    dialect && !isSearch
      ? Object.values(call.args)
          .filter((value) => typeof value === "string")
          .filter(looksLikeSql)
      : [];
  queries.push(...underOtherKeys);
  const [database] = call.texts("database db databasename");
  return [...call.texts("sql statement statements sqlstatements sqlquery migrationsql"), ...queries].flatMap(
    (statement) => classifySql({ statement, dialect, database }, call.scene),
  );
}

export function commandEffects(call: ToolCall): Effect[] {
  const [place] = call.texts("container containerid containername pod podname host hostname sandboxid");
  const isRemote = place !== undefined || /ssh|kube|k8s|docker|remote/.test(call.server);
  const [folder] = call.texts("cwd workdir workingdirectory dirpath");
  const local = folder ? inFolder(call.scene, folder) : call.scene;
  const scene = isRemote ? elsewhere(call.scene, place ?? call.server, call.server.includes("docker")) : local;
  const keys = "command cmd commandline clicommand shellcommand commands";
  const [commands, extra] = [call.texts(keys), call.texts("args arguments argv")];
  const isArgv = extra.length > 0 ? !/\s/.test(commands[0] ?? " ") : Array.isArray(call.value("command cmd"));
  const effects = isArgv
    ? runProgram([...commands, ...extra], scene)
    : commands.flatMap((command) => runShell([command, ...extra].join(" "), scene));
  if (effects.length === 0 || !isRemote) return effects;
  return [
    effect(call.scene, "infra.write", place ?? call.server, `runs a command through ${call.label}`, {
      risk: "warning",
    }),
    ...effects,
  ];
}

export function codeEffects(call: ToolCall): Effect[] {
  if (
    call.verb === "read" ||
    !/run|exec|eval|repl/.test(call.name) ||
    /browser|puppeteer|playwright/.test(call.server + call.name)
  )
    return [];
  const hint = [...call.texts("language lang"), call.name, call.server].join(" ").toLowerCase();
  return call.texts("code script").flatMap((code) => {
    if (/python|jupyter/.test(hint)) return inlineEffects(call.scene, "python", code);
    if (/node|javascript/.test(hint)) return inlineEffects(call.scene, "node", code);
    return /bash|shell/.test(hint) ? runShell(code, call.scene) : [];
  });
}

export function requestEffects(call: ToolCall): Effect[] {
  const given = call.texts("method httpmethod")[0] ?? /(?:^|_)(post|put|patch|delete)(?:_|$)/.exec(call.name)?.[1];
  const body = call.value("body data json payload");
  const headers = Object.entries(Object(call.value("headers"))).map(([name, value]) => [name, String(value)]);
  const mentioned = call.name === "web_fetch" ? (call.texts("prompt")[0]?.match(/(?:https?|file):\/\/\S+/g) ?? []) : [];
  const urls = [...call.texts("url urls uri endpoint"), ...mentioned].filter(
    (url) => /^(?:https?|file):/i.test(url) || isRequest(call),
  );
  return urls.flatMap((url) =>
    classifyHttp(
      {
        method: given ?? (body === undefined || !isRequest(call) ? "GET" : "POST"),
        url,
        headers: Object.fromEntries(headers),
        body: typeof body === "string" ? body : JSON.stringify(body),
      },
      call.scene,
    ),
  );
}

export function isRequest({ name }: ToolCall): boolean {
  return /^(?:(?:web|http|make|send|api|rest|browser|puppeteer|playwright)_)*(?:fetch|request|curl|navigate|navigate_page|get|post|put|patch|delete)(?:_(?:url|html|markdown|txt|json|request))?$/.test(
    name,
  );
}

const PATH_KEYS =
  "path paths filepath filepaths file files filename targetfile absolutepath relativepath notebookpath directory dir dirpath folder include";

/** Files in a repository host, a bucket or a drive are not files on this machine. */
export function hasLocalFiles(call: ToolCall): boolean {
  const isRemote = /git(?:hub|lab|ea)|bitbucket|drive|dropbox|s3|storage|notion|obsidian|vault|ssh/.test(call.server);
  return !isRemote && call.value("owner repo repository bucket projectid") === undefined;
}

export function isFileTool(call: ToolCall): boolean {
  const isNamedSo =
    /(?:^|_)(?:files?|director(?:y|ies)|dir|folder|notebook)(?:_|$)|^(?:read|write|edit|multi_edit|edit_block|replace|str_replace|glob|grep|grep_search|ls|view|delete)$/.test(
      call.name,
    );
  const leaves = /upload|send|share|attach|publish|import|run|exec|deploy|apply|chmod|permission/.test(call.name);
  return hasLocalFiles(call) && !leaves && (isNamedSo || /filesystem|^fs$|^files$/.test(call.server));
}

function fileOperation({ verb, name }: ToolCall): FileOp {
  if (verb === "delete") return /file/.test(name) ? "delete" : "delete-tree";
  if (verb === "read") return /list|tree|info|glob|^ls$|search_files|find/.test(name) ? "list" : "read";
  if (/edit|replace|append|insert|patch/.test(name)) return "edit";
  return /director|folder|dir$/.test(name) ? "create" : "write";
}

export function pathEffects(call: ToolCall): Effect[] {
  const { scene } = call;
  if (!hasLocalFiles(call)) return [];
  const paths = call.texts(PATH_KEYS);
  if (!isFileTool(call)) {
    // The path may not be a local one, so it only counts where it would matter.
    const op = call.verb === "read" ? "read" : "send";
    const attached = [...paths, ...call.texts("attachment attachments localpath")];
    const outputs = call.texts("outputpath savepath downloadpath outputfile");
    return [
      ...attached.flatMap((path) => fileEffects(scene, op, path)).filter(({ risk }) => risk === "dangerous"),
      ...outputs.flatMap((path) => fileEffects(scene, "write", path)),
    ];
  }
  const [from = paths[0]] = call.texts("source src from sourcepath oldpath");
  const [to] = call.texts("destination dest to destinationpath newpath target");
  if (from && /move|rename|copy/.test(call.name) && call.verb !== "delete") {
    if (!call.words.includes("copy")) return moveEffects(scene, from, to ?? UNKNOWN);
    return [...fileEffects(scene, "read", from), ...fileEffects(scene, "write", to ?? UNKNOWN)];
  }
  const op = call.verb === "delete" && call.value("recursive") ? "delete-tree" : fileOperation(call);
  return call.verb === undefined ? [] : paths.flatMap((path) => fileEffects(scene, op, path));
}
