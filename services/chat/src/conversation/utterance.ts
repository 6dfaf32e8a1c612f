import { idSchema } from "#protocol";

/** What a person asks to have done: a command line, or something in their own words. */
export type Wish = { kind: "shell"; command: string } | { kind: "intent"; text: string };

export type Utterance =
  | { verb: "help" | "pending" }
  | { verb: "status"; id?: string }
  | { verb: "stop"; agent: string }
  | { verb: "check" | "propose"; wish: Wish };

/** Whether the classifier knows a program of this name. */
export type KnowsProgram = (name: string) => boolean;

/** Words that sentences have and command lines lack. */
const PROSE = new Set(
  "the an my our your me us please this that these those is are was why what which how it if whether of for to with sure and".split(
    " ",
  ),
);

const QUESTIONS = [
  /^would (?:this|that|it) be allowed\s*[?:]*\s*(.*)$/is,
  /^would (\S.*) be allowed\s*\??$/is,
  /^is (\S.*) allowed\s*\??$/is,
];

/** Phone keyboards turn quotes and double hyphens into punctuation that no shell reads. */
function shell(text: string): Wish {
  const command = text
    .replace(/[“”]/g, '"')
    .replace(/[‘’]/g, "'")
    .replace(/(?<=\s)—(?=\w)/g, "--")
    .replaceAll("\u00a0", " ");
  return { kind: "shell", command: command.trim() };
}

/** The command, where the text is marked as one with `$ ` or backticks. */
function markedCommand(text: string): string | undefined {
  const marked = /^(?:\$\s(.*)|```(?:(?:ba)?sh\n)?(.*)```|`([^`]*)`)$/s.exec(text);
  return (marked?.[1] ?? marked?.[2] ?? marked?.[3])?.trim() || undefined;
}

function readsAsCommand(text: string, knows: KnowsProgram): boolean {
  const words = text.replace(/"[^"]*"|'[^']*'|“[^“”]*”|‘[^‘’]*’/g, "_").split(/\s+/);
  const [program = ""] = words;
  if (/\w\?$/.test(text) || words.slice(1).some((word) => PROSE.has(word))) return false;
  return /^\.{0,2}\//.test(program) || (/^[a-z][\w.+-]*$/.test(program) && knows(program));
}

function wishOf(text: string, knows: KnowsProgram): Wish {
  const command = markedCommand(text);
  if (command) return shell(command);
  return readsAsCommand(text, knows) ? shell(text) : { kind: "intent", text };
}

function statusOf(rest: string): Utterance | undefined {
  if (!rest) return { verb: "status" };
  return idSchema.safeParse(rest).success ? { verb: "status", id: rest } : undefined;
}

function readSlashCommand(verb: string, rest: string, knows: KnowsProgram): Utterance {
  if (verb === "pending") return { verb };
  if (verb === "status") return statusOf(rest) ?? { verb: "help" };
  if (!rest) return { verb: "help" };
  if (verb === "stop") return { verb, agent: rest };
  if (verb === "check") return { verb, wish: wishOf(rest, knows) };
  if (verb === "run") return { verb: "propose", wish: shell(markedCommand(rest) ?? rest) };
  return verb === "ask" ? { verb: "propose", wish: { kind: "intent", text: rest } } : { verb: "help" };
}

/** Either reading of a doubtful message is safe, since a command and an intent are both judged. */
export function readUtterance(message: string, knows: KnowsProgram): Utterance {
  const text = message.trim();
  const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  const verb = first.toLowerCase().replace(/[?!.]$/, "");
  if (/^\/\w*$/.test(verb)) return readSlashCommand(verb.slice(1), rest, knows);
  if (!rest && (verb === "" || verb === "help")) return { verb: "help" };
  if (!rest && verb === "pending") return { verb };
  const status = verb === "status" ? statusOf(rest) : undefined;
  if (status) return status;
  const asked = QUESTIONS.map((pattern) => pattern.exec(text)?.[1]).find((found) => found !== undefined);
  if (asked === "") return { verb: "help" };
  if (asked) return { verb: "check", wish: wishOf(asked.trim(), knows) };
  if ((verb === "check" || verb === "run") && rest) {
    const wish = wishOf(rest, knows);
    if (wish.kind === "shell") return { verb: verb === "run" ? "propose" : verb, wish };
  }
  return { verb: "propose", wish: wishOf(text, knows) };
}
