import { fileEffects } from "../files/file-effects.ts";
import { UNKNOWN } from "../text.ts";
import {
  ANY_OBJECT,
  copies,
  type Deed,
  does,
  moves,
  onFile,
  onFiles,
  queries,
  requests,
  runsUnseenCode,
  spawns,
} from "./deeds.ts";
import { type Language, matchingPaths } from "./language.ts";
import { lowerPerl } from "./perl-syntax.ts";
import { joined, textsOf } from "./values.ts";

/** The mode is a prefix of the name, or an argument of its own. A bar on either side runs a command. */
const opens: Deed = (call, scene) =>
  textsOf(joined(call.args.slice(1), " ")).flatMap((given) => {
    const [, mode = "", name = UNKNOWN] = /^\s*(\+?[<>]{1,2}(?::\S+)?|-\||\|-?)?\s*(.*)$/s.exec(given) ?? [];
    if (mode.includes("|") || (mode === "" && /[|\0]\s*$/.test(name))) {
      return spawns({ ...call, args: [[{ text: name.replace(/\|\s*$/, "") }]] }, scene);
    }
    return fileEffects(scene, /^(?:>>|\+<)/.test(mode) ? "edit" : mode.includes(">") ? "write" : "read", name);
  });

export const perl: Language = {
  title: "Perl",
  lower: lowerPerl,
  aliases: [],
  environment: "ENV",
  argv: ["ARGV", 0],
  results: [["glob", matchingPaths]],
  deeds: [
    ["open", opens],
    ["read_file|read_text|slurp", onFile("read")],
    ["write_file|write_text|truncate", onFile("write")],
    ["sysopen", onFile("write", 1)],
    ["unlink|rmdir", onFiles("delete")],
    ["rmtree|remove_tree", onFiles("delete-tree")],
    ["mkdir|make_path|mkpath", onFile("create")],
    ["rename|move|mv", moves],
    ["copy|cp|link|symlink", copies],
    ["chmod", onFiles("permissions", 1)],
    ["chown", onFiles("permissions", 2)],
    ["system|exec|readpipe", spawns],
    ["syscall|open[23]|evalbytes|do", runsUnseenCode],
    ["kill", does("shell.system", "ends processes")],
    ["get|getprint|getstore|(?:LWP|HTTP)\\..*\\.(?:get|head|post|post_form|put|patch|delete|request|mirror)", requests],
    ["socket|connect|(?:IO\\.Socket|Net)\\..*new", does("api.write", "talks to another machine")],
    ["DBI\\..*\\.(?:do|prepare|select\\w+)", queries],
    ...ANY_OBJECT,
  ],
};
