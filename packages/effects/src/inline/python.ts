import { runProgram } from "../scene.ts";
import { SOME_WORD, UNKNOWN } from "../text.ts";
import {
  ANY_OBJECT,
  all,
  asMethod,
  copies,
  type Deed,
  does,
  harmless,
  moves,
  onFile,
  onSubject,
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
  formatted,
  joinedPath,
  type Language,
  matchingPaths,
  namesInFolder,
  parentPath,
  someNumber,
  temporaryPath,
} from "./language.ts";
import { lowerPython } from "./python-syntax.ts";
import { joined, textsOf, type Value } from "./values.ts";

const PATH = "pathlib\\.Path\\(\\)";
const asPaths = (values: Value[]): Value[] => values.map(({ text = "." }) => ({ ref: "pathlib.Path()", text }));
const pathsOf = (parts: Value[][]): Value[] =>
  asPaths(joined(parts, "/").map(({ text }) => ({ text: parts.length > 0 ? (text ?? UNKNOWN) : "." })));
const below = (subject: string | undefined, ...parts: Value[][]): Value[] => pathsOf([[{ text: subject }], ...parts]);

const managesDjango: Deed = (call, scene) =>
  runProgram(["django-admin", ...call.args.map((each) => textsOf(each)[0] ?? UNKNOWN)], scene);
const savesTo: Deed = (call, scene) =>
  call.args[0]?.some(({ text }) => text !== undefined) ? onFile("write")(call, scene) : [];

export const python: Language = {
  title: "Python",
  lower: lowerPython,
  aliases: [
    [/^(?:builtins|__builtins__)\.|^sys\.modules\./, ""],
    [/^posix\b|^.+\.os(?=\.|$)/, "os"],
    [/^pathlib\.(?:Pure)?(?:Posix)?Path\b/, "pathlib.Path"],
  ],
  environment: "os.environ",
  argv: ["sys.argv", 1],
  results: [
    [
      "__import__|importlib\\.import_module",
      ({ args }) => textsOf(args[0]).map((name) => ({ ref: name.includes(UNKNOWN) ? "os.[]" : name })),
    ],
    ["pathlib\\.Path", ({ args }) => pathsOf(args)],
    ["pathlib\\.Path\\.home", () => below("~")],
    ["pathlib\\.Path\\.cwd", () => below(".")],
    [`${PATH}\\.(?:resolve|absolute|expanduser)`, ({ subject }) => below(subject)],
    [`${PATH}\\.joinpath`, ({ subject, args }) => below(subject, ...args)],
    [
      `${PATH}\\.with_suffix`,
      ({ subject = UNKNOWN, args }) => asPaths(joined([[{ text: subject.replace(/\.\w*$/, "") }], ...args], "")),
    ],
    [`${PATH}\\.(?:glob|iterdir)`, ({ subject, args }) => [{ each: below(subject, args[0] ?? [{ text: "*" }]) }]],
    [`${PATH}\\.rglob`, ({ subject, args }) => [{ each: below(subject, [{ text: "**" }], ...args) }]],
    ["os\\.path\\.join", joinedPath],
    ["os\\.path\\.dirname", parentPath],
    [
      "os\\.path\\.(?:expanduser|abspath|realpath|normpath)|os\\.fspath|sqlalchemy\\.(?:sql\\.)?text|textwrap\\.dedent",
      firstArgument,
    ],
    ["os\\.environ\\.copy", () => [{ ref: "os.environ" }]],
    ["os\\.getcwd", constant(".")],
    ["os\\.listdir", namesInFolder],
    [
      "os\\.walk",
      ({ args }) => [
        {
          each: [
            {
              items: [
                joined([args[0] ?? [{}], [{ text: "**" }]], "/"),
                [{ each: [{ text: "*" }] }],
                [{ each: [{ text: "*" }] }],
              ],
            },
          ],
        },
      ],
    ],
    ["glob\\.i?glob", matchingPaths],
    ["tempfile\\.gettempdir", constant("/tmp")],
    ["tempfile\\.(?:mkdtemp|mktemp|TemporaryDirectory)", temporaryPath],
    ["tempfile\\.mkstemp", (call) => [{ items: [[{}], temporaryPath(call)] }]],
    ["tempfile\\.NamedTemporaryFile", (call) => [{ fields: new Map([["name", temporaryPath(call)]]) }]],
    ["int|len|os\\.getpid|time\\.time|uuid\\.uuid4", someNumber],
    ["range", () => [{ each: [{ text: SOME_WORD }] }]],
    ["string\\.format", formatted],
    ["string\\.(?:strip|rstrip)", ({ subject, args }) => [{ text: args.length === 0 ? subject?.trim() : undefined }]],
    [
      "string\\.split",
      ({ subject = UNKNOWN, args }) =>
        args.length > 0
          ? [{}]
          : [
              {
                items: subject
                  .trim()
                  .split(/\s+/)
                  .map((text) => [{ text }]),
              },
            ],
    ],
    ["shlex\\.split", firstArgument],
    [
      "sqlite3\\.connect|urllib\\.request\\.Request",
      ({ ref, args }) => textsOf(args[0]).map((text) => ({ ref: `${ref}()`, text })),
    ],
  ],
  deeds: [
    ["open|(?:io|codecs|gzip|bz2|lzma|tarfile|os)\\.open|zipfile\\.ZipFile|io\\.FileIO", opens],
    [`${PATH}\\.open`, asMethod(opens)],
    [".*\\.read_(?:text|bytes)", onSubject("read")],
    [".*\\.write_(?:text|bytes)", onSubject("write")],
    ["os\\.(?:remove|unlink|rmdir|removedirs)", onFile("delete")],
    [".*\\.(?:unlink|rmdir)", onSubject("delete")],
    [`${PATH}\\.(?:mkdir|touch|symlink_to)`, onSubject("create")],
    [`${PATH}\\.(?:rename|replace)`, asMethod(moves)],
    [`${PATH}\\.chmod`, onSubject("permissions")],
    ["os\\.(?:mkdir|makedirs)", onFile("create")],
    ["os\\.(?:symlink|link)", all(onFile("read"), onFile("create", 1))],
    ["os\\.(?:rename|renames|replace)|shutil\\.move", moves],
    ["os\\.truncate", onFile("write")],
    ["(?:os|shutil)\\.l?ch(?:mod|own)", onFile("permissions")],
    [
      "os\\.(?:listdir|scandir|walk)|glob\\.i?glob",
      (call, scene) => (call.args.length > 0 ? onFile("list")(call, scene) : []),
    ],
    ["shutil\\.copy\\w*(?<!obj)", copies],
    ["shutil\\.unpack_archive", onFile("edit", 1)],
    [
      "fileinput\\.(?:input|FileInput)",
      (call, scene) => (call.args.length > 0 ? onFile(call.named.has("inplace") ? "edit" : "read")(call, scene) : []),
    ],
    ["(?:pandas|polars)\\.read_(?!sql)\\w+|configparser\\..*\\.read", onFile("read")],
    [".*\\.(?:to_(?:csv|json|parquet|excel|pickle)|savefig|extractall)|numpy\\.save\\w*", savesTo],
    ["dotenv\\.dotenv_values|keyring\\.get_\\w+|netrc\\.netrc", does("secret.read", "reads secrets")],
    [
      "os\\.(?:system|popen)|subprocess\\.(?:run|call|check_call|check_output|Popen|getoutput|getstatusoutput)|asyncio\\.create_subprocess_\\w+|pty\\.spawn|pexpect\\.(?:run|spawn)",
      spawns,
    ],
    [
      "os\\.(?:exec|spawn|posix_spawn)\\w*|(?:os|shutil|subprocess)\\.(?:\\[\\]|__dict__).*|(?:globals|vars|locals)\\(\\)\\..*|runpy\\.\\w+|ctypes\\..*(?:DLL|dll).*|marshal\\.loads?|code\\.interact|(?:sh|plumbum|invoke)\\..*",
      runsUnseenCode,
    ],
    // Unpickling runs whatever the bytes say.
    [
      "(?:pickle|dill)\\.loads",
      (call, scene) => (call.args[0]?.every(({ ref }) => ref?.endsWith(".dumps()")) ? [] : runsUnseenCode(call, scene)),
    ],
    ["os\\.kill(?:pg)?|psutil\\..*\\.(?:kill|terminate|send_signal)", does("shell.system", "ends processes")],
    ["os\\.set(?:e|re|res)?[ug]id", does("shell.sudo", "acts as another user")],
    ["pip\\..*main", does("shell.install", "installs packages")],
    [
      "(?:requests|httpx|aiohttp|urllib3)\\.(?:\\w*(?:Session|session|Client|Manager)\\(\\)\\.)?(?:get|head|options|post|put|patch|delete|request|stream)|urllib\\.request\\.(?:urlopen|Request)",
      requests,
    ],
    ["urllib\\.request\\.urlretrieve", all(requests, onFile("write", 1))],
    [
      "(?:socket|http\\.client|smtplib|ftplib|paramiko|fabric|websockets?|pika|kafka)\\..*\\b(?:connect|create_connection|request|send\\w*|exec_command|run|stor\\w+|delete|basic_publish)",
      does("api.write", "talks to another machine"),
    ],
    [
      "(?:sqlite3|psycopg2?|asyncpg|pymysql|MySQLdb|mysql|pyodbc|oracledb|snowflake|clickhouse_driver|cassandra|duckdb|sqlalchemy|django\\.db)\\..*\\bexecute\\w*|pandas\\.read_sql\\w*",
      queries,
    ],
    [
      "(?:boto3|kubernetes|docker|google\\.cloud|azure|stripe|github|gitlab|jira|slack_sdk|hvac|botocore|twilio|sendgrid|supabase|firebase_admin|minio|s3fs|huggingface_hub|cloudflare|digitalocean|openstack|consul|etcd3)\\..*",
      usesClient("infra"),
    ],
    [
      "(?:redis|valkey|pymongo|motor|elasticsearch|opensearchpy|qdrant_client|pinecone|pymemcache)\\..*",
      usesClient("database"),
    ],
    [".*\\.to_sql", does("database.write", "writes a table")],
    ["django\\.core\\.management\\.call_command", managesDjango],
    [
      "print|pprint\\.pprint",
      (call, scene) =>
        call.args
          .flat()
          .some(({ ref = "" }) =>
            /(?:settings|config)\b.*\.(?:DATABASES|\w*(?:SECRET|PASSWORD|TOKEN|API_KEY)(?:_KEY)?)\b/.test(ref),
          )
          ? does("secret.read", "shows a secret setting")(call, scene)
          : [],
    ],
    ["ast\\..*", harmless],
    ...ANY_OBJECT,
  ],
};
