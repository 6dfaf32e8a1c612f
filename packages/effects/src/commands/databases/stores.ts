import type { Effect, EffectKind } from "#protocol";
import { effect } from "../../effect.ts";
import { calledNames } from "../../inline/node-syntax.ts";
import { namesSecret } from "../../redact/secret-names.ts";
import { spend } from "../../scene.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isKnown, isOneOf, UNKNOWN } from "../../text.ts";
import { ADMINISTER, CHANGE, QUERY, WIPE } from "./nodes.ts";

const REDIS_READS = `get mget getrange strlen exists type ttl pttl expiretime keys scan randomkey dbsize info ping echo time role lastsave select auth
  hget hmget hgetall hkeys hvals hlen hexists hscan lrange llen lindex lpos smembers scard sismember sscan srandmember sinter sunion sdiff
  zrange zrevrange zrangebyscore zrevrangebyscore zcard zcount zscore zrank zrevrank zscan xrange xrevrange xlen xinfo xpending xread
  pfcount bitcount getbit geopos geodist object command monitor subscribe psubscribe pubsub json.get ft.search ft.info quit
  config:get client:list client:info memory:usage memory:stats memory:doctor slowlog:get slowlog:len latency:latest latency:doctor
  cluster:info cluster:nodes cluster:slots cluster:shards acl:whoami acl:users module:list sentinel:masters`;
const REDIS_WRITES =
  "set setex setnx mset append incr incrby decr decrby hset hmset hincrby lpush rpush lset sadd zadd zincrby xadd publish persist";
const REDIS_DELETES =
  "del unlink flushall flushdb getdel hdel lpop rpop lrem ltrim srem spop zrem xdel xtrim expire pexpire";

function redisKind([command = "", second = "", third = ""]: string[]): EffectKind {
  if (command === "config" && second === "get" && /pass|auth|^\*$/.test(third)) return "secret.read";
  if (isOneOf(command, "get mget hget") && [second, third].some(namesSecret)) return "secret.read";
  if (isOneOf(command, REDIS_READS) || isOneOf(`${command}:${second}`, REDIS_READS)) return "database.read";
  if (isOneOf(command, REDIS_DELETES)) return "database.delete";
  return isOneOf(command, REDIS_WRITES) ? "database.write" : "database.admin";
}

function redisEffects(call: Call): Effect[] {
  const { scene, operands, stdin } = call;
  spend(scene, stdin?.length ?? 0);
  const onlySurveys =
    call.has("--scan --bigkeys --memkeys --hotkeys --stat --latency --latency-history --latency-dist --keystats") &&
    operands.length === 0;
  const typed = (stdin ?? UNKNOWN)
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  const commands = call.has("--eval --cluster --pipe")
    ? [["script"]]
    : onlySurveys
      ? [["scan"]]
      : operands.length > 0
        ? [operands]
        : typed;
  return commands.map((words) => {
    const kind = redisKind(words.slice(0, 3).map((word) => word.toLowerCase()));
    const target = words.slice(0, words[0]?.toLowerCase() === "auth" ? 1 : 2).join(" ");
    return effect(scene, kind, target, `sends ${words[0]?.toUpperCase()} to the store`, {
      host: call.value("-h"),
    });
  });
}

const MONGO_READS = `find findOne count countDocuments estimatedDocumentCount distinct aggregate explain limit skip sort project pretty toArray
  forEach map filter join hasNext next itcount getIndexes stats dataSize totalSize getCollection getCollectionNames getCollectionInfos
  getSiblingDB getName getMongo getDBNames serverStatus currentOp version hello isMaster status conf getUsers getRoles
  print printjson log stringify keys ObjectId ISODate Date now NumberLong quit use`;

function mongoKind(script: string): EffectKind {
  // The shell's own commands are not JavaScript, and a command document names what it does in its first key.
  const code = script
    .replace(/^[ \t]*(?:show|use) [\w-]+;?$/gm, "")
    .replace(
      /\.(?:admin|run)Command\(\s*(?:\{\s*)?["']?(?:ping|listDatabases|serverStatus|dbStats|buildInfo)\b["']?(?:\s*:\s*1\s*\})?\s*\)/g,
      ".stats()",
    );
  const names = isKnown(code) ? calledNames(code) : undefined;
  if (!names) return "database.admin";
  if (names.some((name) => /^(?:drop|delete|remove|findOneAndDelete)/.test(name))) return "database.delete";
  if (/showCredentials|\bsystem\.(?:users|keys)\b/.test(code)) return "secret.read";
  if (/\$(?:out|merge)\b/.test(code)) return "database.write";
  const others = names.filter((name) => !isOneOf(name, MONGO_READS));
  if (others.length === 0) return "database.read";
  return others.every((name) => /^(?:insert|update|replace)(?:One|Many)?$/.test(name))
    ? "database.write"
    : "database.admin";
}

function mongoEffects(call: Call): Effect[] {
  const scripts = [...call.values("--eval"), ...(call.stdin === undefined ? [] : [call.stdin])];
  if (scripts.length === 0 || call.has("-f --file") || call.operands.some((word) => word.endsWith(".js")))
    scripts.push(UNKNOWN);
  spend(call.scene, 3 * scripts.join().length);
  return scripts.map((script) =>
    effect(call.scene, mongoKind(script), call.operands[0] ?? "database", `runs ${script} in the database`),
  );
}

export const storeCommands: CommandSpec[] = [
  {
    program: "redis-cli valkey-cli keydb-cli",
    flags: {
      "-h -p -a -n -u -s -r -i -d --user --pass --pattern --count --eval --cacert --cert --key": "text",
      "--rdb": "write",
    },
    flagsFirst: true,
    handler: redisEffects,
    examples: [
      ["redis-cli -n 2 --scan --pattern 'a*'", "safe"],
      ["redis-cli CONFIG GET maxmemory", "safe"],
      ["echo flushall | redis-cli", "dangerous", "database.delete"],
      ["redis-cli config set dir /", "dangerous", "database.admin"],
    ],
  },
  {
    program: "mongosh mongo",
    flags: { "--eval --host --port -u --username -p --password --authenticationDatabase -f --file": "text" },
    handler: mongoEffects,
    examples: [
      ["mongosh a --eval 'db.t.find({op: \"drop()\"}).limit(5)'", "safe"],
      ["mongosh --eval 'db.adminCommand({ping: 1})'", "safe"],
      ['mongosh --eval \'db.t["dr" + "op"]()\'', "dangerous"],
      ["mongosh --eval 'db.dropDatabase()'", "dangerous", "database.delete"],
    ],
  },
  {
    program: "mongodump mongoexport mongostat mongotop",
    ...QUERY,
    flags: { "-o --out --archive": "edit" },
    examples: [["mongoexport -c a -o /tmp/a.json", "warning"]],
  },
  {
    program: "mongorestore mongoimport",
    ...CHANGE,
    when: [{ flag: "--drop", effect: "database.delete" }],
    examples: [["mongorestore --drop d", "dangerous", "database.delete"]],
  },
  {
    program: "etcdctl",
    flags: { "--endpoints": "host", "--cacert --cert --key": "load", "-w --write-out --user": "text" },
    verbs: {
      "get watch": {
        ...QUERY,
        when: [{ operand: ".*(?:secret|password|token).*|(?:/(?:registry/?)?)?", effect: "secret.read" }],
      },
      "list status health": QUERY,
      put: CHANGE,
      "del rm compact compaction": WIPE,
      "add remove restore defrag disarm enable disable": ADMINISTER,
    },
    examples: [
      ["etcdctl endpoint health", "safe"],
      ["etcdctl del --prefix /", "dangerous", "database.delete"],
    ],
  },
  {
    program: "nodetool",
    flags: { "-h -p -u": "text" },
    subcommands: { "status info ring describecluster *stats": QUERY, "*": ADMINISTER },
    examples: [
      ["nodetool status", "safe"],
      ["nodetool decommission", "dangerous"],
    ],
  },
];
