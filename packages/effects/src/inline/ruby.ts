import {
  ANY_OBJECT,
  asMethod,
  copies,
  type Deed,
  does,
  moves,
  onFile,
  onFiles,
  onSubject,
  opens,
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
  parentPath,
  temporaryPath,
} from "./language.ts";
import { lowerRuby } from "./ruby-syntax.ts";
import { textsOf } from "./values.ts";

/** `open("|command")` runs it. */
const opensAnything: Deed = (call, scene) => {
  const [name = ""] = textsOf(call.args[0]);
  if (name.startsWith("|")) return spawns({ ...call, args: [[{ text: name.slice(1) }]] }, scene);
  return (/^https?:/.test(name) ? requests : opens)(call, scene);
};

export const ruby: Language = {
  title: "Ruby",
  lower: lowerRuby,
  aliases: [
    [/^(?:Kernel|Object)\./, ""],
    [/^Pathname\.new\b/, "Pathname"],
  ],
  environment: "ENV",
  argv: ["ARGV", 0],
  results: [
    ["File\\.join", joinedPath],
    ["File\\.dirname", parentPath],
    ["File\\.(?:expand_path|realpath)|URI(?:\\.parse)?", firstArgument],
    ["Pathname", ({ args }) => textsOf(args[0]).map((text) => ({ ref: "Pathname()", text }))],
    ["Dir\\.glob", matchingPaths],
    ["Dir\\.home", constant("~")],
    ["Dir\\.pwd", constant(".")],
    ["Dir\\.tmpdir", constant("/tmp")],
    ["Dir\\.mktmpdir", temporaryPath],
  ],
  deeds: [
    ["open|URI\\.open", opensAnything],
    ["File\\.(?:open|new)|CSV\\.open", opens],
    ["(?:File|IO|CSV)\\.(?:read|readlines|binread|foreach)|(?:YAML|JSON|Psych)\\.\\w*load_file", onFile("read")],
    ["(?:File|IO)\\.(?:write|binwrite|truncate)", onFile("write")],
    [
      "File\\.(?:delete|unlink)|Dir\\.(?:rmdir|delete|unlink)|FileUtils\\.(?:rm|rm_f|remove|remove_file|rmdir|safe_unlink)",
      onFiles("delete"),
    ],
    ["(?:FileUtils\\.)?(?:rm_rf|rm_r|rmtree|remove_dir|remove_entry\\w*)", onFile("delete-tree")],
    ["File\\.rename|FileUtils\\.(?:mv|move)", moves],
    ["FileUtils\\.(?:cp\\w*|copy\\w*|install|ln\\w*)|File\\.symlink", copies],
    ["Dir\\.mkdir|FileUtils\\.(?:mkdir\\w*|makedirs|touch)", onFile("create")],
    ["(?:File|FileUtils)\\.ch(?:mod|own)(?:_R)?", onFiles("permissions-tree", 1)],
    ["[Pp]ath.*\\(\\)\\.(?:read|readlines)", onSubject("read")],
    ["[Pp]ath.*\\(\\)\\.write", onSubject("write")],
    ["[Pp]ath.*\\(\\)\\.open", asMethod(opens)],
    ["[Pp]ath.*\\(\\)\\.(?:delete|rmtree)|.*\\.unlink", onSubject("delete-tree")],
    ["system|exec|spawn|IO\\.popen|Process\\.(?:spawn|exec)|PTY\\.spawn|Open3\\.\\w+", spawns],
    [
      "(?:.*\\.)?(?:instance_eval|class_eval|module_eval|__send__|public_send|const_get)|(?:(?:File|FileUtils|Dir|IO|Process)\\.)?(?:send|method)|syscall|binding\\(\\)\\.eval",
      runsUnseenCode,
    ],
    ["Process\\.kill", does("shell.system", "ends processes")],
    ["(?:Net\\.HTTP|HTTParty|Faraday|RestClient|HTTP)\\.(?:get\\w*|head|post\\w*|put|patch|delete)", requests],
    ["Net\\.\\w+\\.(?:start|new)|(?:TCP|UDP)Socket\\.\\w+", does("api.write", "talks to another machine")],
    ["Aws\\..*", usesClient("infra")],
    ["(?:Redis|Mongo)\\..*", usesClient("database")],
    [
      "[A-Z].*\\.(?:destroy!?|update!|update_columns?|save!?|create!)|[A-Z].*\\(\\)\\.update",
      does("database.write", "changes records"),
    ],
    ...ANY_OBJECT,
  ],
};
