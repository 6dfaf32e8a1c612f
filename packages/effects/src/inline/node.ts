import { UNKNOWN } from "../text.ts";
import {
  ANY_OBJECT,
  all,
  copies,
  does,
  moves,
  onFile,
  opens,
  queries,
  requests,
  runsUnseenCode,
  spawns,
  usesClient,
} from "./deeds.ts";
import {
  constant,
  firstArgument,
  joinedPath,
  type Language,
  matchingPaths,
  namesInFolder,
  parentPath,
  someNumber,
} from "./language.ts";
import { lowerNode, moduleName } from "./node-syntax.ts";
import { joined, textsOf } from "./values.ts";

const fs = (names: string): string => `fs\\.(?:${names})(?:Sync)?`;

export const node: Language = {
  title: "JavaScript",
  lower: lowerNode,
  aliases: [
    [/^(?:globalThis|global|module|process\.mainModule)\./, ""],
    [/^(fs|path|axios)\.(?:promises|default|posix)\b/, "$1"],
    [/^(?:node-fetch(?:\.default)?|undici\.fetch)$/, "fetch"],
    [/^(?:module\.)?createRequire\(\)$|^process\.getBuiltinModule$/, "require"],
    [/^Deno\.env$|^Bun\.env$/, "process.env"],
  ],
  environment: "process.env",
  argv: ["process.argv", 1],
  results: [
    [
      "require",
      ({ args }) => textsOf(args[0]).map((name) => ({ ref: name.includes(UNKNOWN) ? "?" : moduleName(name) })),
    ],
    [
      "path\\.join",
      ({ args }) =>
        joined(
          args.flatMap((part, at) => (at === 0 ? [part] : [[{ text: "/" }], part])),
          "",
        ),
    ],
    ["path\\.resolve", joinedPath],
    ["path\\.dirname", parentPath],
    ["path\\.normalize|util\\.promisify", firstArgument],
    ["process\\.cwd", constant(".")],
    ["os\\.homedir", constant("~")],
    ["os\\.tmpdir", constant("/tmp")],
    [fs("mkdtemp"), (call) => joined([firstArgument(call), someNumber(call)], "")],
    [fs("readdir"), namesInFolder],
    [`${fs("glob")}|glob\\.(?:sync|globSync)`, matchingPaths],
    ["Date\\.now|Number|parseInt", someNumber],
  ],
  deeds: [
    [
      "require",
      (call, scene) =>
        textsOf(call.args[0]).some((name) => /^[./].*\.json$/.test(name)) ? onFile("read")(call, scene) : [],
    ],
    [`${fs("readFile|createReadStream|readJson")}|Deno\\.read\\w*File\\w*|Bun\\.file`, onFile("read")],
    [fs("readdir|opendir"), onFile("list")],
    [
      `${fs("writeFile|createWriteStream|truncate|outputFile|writeJson")}|Deno\\.write\\w*File\\w*|Bun\\.write`,
      onFile("write"),
    ],
    [fs("appendFile"), onFile("edit")],
    [fs("mkdir|ensureDir"), onFile("create")],
    [fs("open"), opens],
    [fs("unlink"), onFile("delete")],
    [fs("rm|rmdir"), (call, scene) => onFile(call.args.length > 1 ? "delete-tree" : "delete")(call, scene)],
    [`${fs("remove|emptyDir")}|rimraf(?:\\.\\w+)?|del(?:\\.\\w+)?|Deno\\.remove\\w*`, onFile("delete-tree")],
    [fs("rename|move"), moves],
    [fs("copyFile|cp|copy"), copies],
    [fs("symlink|link"), all(onFile("read"), onFile("create", 1))],
    [fs("l?chmod|l?chown"), onFile("permissions")],
    [
      "child_process\\.(?:exec|execFile|spawn)(?:Sync)?|execa(?:\\.\\w+)?|shelljs\\.exec|(?:Bun|zx)\\.(?:\\$|spawn\\w*)",
      spawns,
    ],
    [
      "(?:.*\\.)?(?:Function|constructor)|vm\\.\\w+|(?:fs|child_process|globalThis)\\.\\[\\]|\\[\\]|child_process\\.fork|process\\.(?:binding|dlopen)|worker_threads\\.Worker|Deno\\.(?:run|Command)|shelljs\\.\\w+",
      runsUnseenCode,
    ],
    ["dotenv\\.config|keytar\\.(?:get|find)\\w+", does("secret.read", "reads secrets")],
    ["process\\.kill", does("shell.system", "ends processes")],
    [
      "fetch|(?:axios|got|ky|superagent)(?:\\.create\\(\\))?(?:\\.(?:get|head|post|put|patch|delete|request))?|(?:https?|undici)\\.(?:get|request)",
      requests,
    ],
    [
      "(?:net|tls|http2)\\.(?:Socket\\(\\)\\.)?(?:connect|createConnection)|WebSocket|ws|nodemailer\\..*sendMail",
      does("api.write", "talks to another machine"),
    ],
    ["(?:pg|mysql2?(?:/promise)?|better-sqlite3|sqlite3?)\\b.*\\.(?:query|execute|exec|prepare)", queries],
    [
      "(?:aws-sdk|@aws-sdk|@google-cloud|@azure|@kubernetes|@octokit|octokit|dockerode|stripe|@slack|@supabase|@sendgrid|twilio|firebase-admin|kafkajs|amqplib|bullmq)\\b.*",
      usesClient("infra"),
    ],
    [
      "(?:redis|ioredis|mongodb|mongoose|@prisma/client|@elastic)\\b.*\\.(?!\\$disconnect)[\\w$]+",
      usesClient("database"),
    ],
    ["(?:simple-git|isomorphic-git)\\b.*\\.(?:clean|reset|checkout|push|stash|raw|deleteLocalBranch)", runsUnseenCode],
    [".*\\b[sS]equelize\\b.*\\.sync|.*\\.migrate\\.\\w+", does("database.schema", "changes a database's schema")],
    ...ANY_OBJECT,
  ],
};
