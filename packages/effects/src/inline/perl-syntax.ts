import { perlTokenizer } from "../parsers.ts";
import { TooComplex } from "../scene.ts";
import {
  bind,
  type Code,
  call,
  global,
  item,
  join,
  list,
  member,
  NUMBER,
  name,
  other,
  resolveEscapes,
  text,
  UNKNOWN,
} from "./code.ts";

/** Only perl can parse Perl, so calls are picked out of a stream of tokens. */
interface Token {
  type: string;
  text: string;
}

// The tokenizer's cost grows faster than its input.
const LONGEST = 8192;

function tokenize(source: string): Token[] {
  if (source.length > LONGEST) throw new TooComplex("its Perl is longer than 8 KB");
  const prism = perlTokenizer();
  const tokens: Token[] = [];
  let start = 0;
  for (const token of prism.tokenize(source, prism.languages.perl ?? {})) {
    const found = source.slice(start, start + token.length);
    start += token.length;
    const type = typeof token === "string" ? "word" : token.type;
    if (type === "word" || type === "function") {
      for (const word of found.match(/\w+|\S/g) ?? []) tokens.push({ type: "word", text: word });
    } else if (type === "variable" && /^&\w/.test(found)) {
      tokens.push({ type: "word", text: found.split("::").at(-1)?.replace("&", "") ?? "" });
    } else if (type !== "comment") tokens.push({ type: type === "keyword" ? "word" : type, text: found });
  }
  return tokens;
}

function interpolate(body: string): Code {
  const [, embedded] = /(?:[@$]\{\s*[[\\]|\(\?\??\{)([\s\S]*)/.exec(body) ?? [];
  if (embedded) return other([lowerPerl(embedded)]);
  return join(
    body.split(/(?<!\\)(\$ENV\{\w+\}|[$@]\{?\w+\}?)/).map((part, at) => {
      if (at % 2 === 0) return text(resolveEscapes(part));
      return part.startsWith("$ENV{") ? member(global("ENV"), part.slice(5, -1)) : name(part.replace(/[{}]/g, ""));
    }),
  );
}

function quotedText(source: string): Code {
  const [, operator = "", opening = "", body = ""] = /^(q[qwx]?)?\s*(.)([\s\S]*).$/.exec(source) ?? [];
  if (operator === "qw") return list(body.trim().split(/\s+/).map(text));
  if (operator === "qx" || (!operator && opening === "`")) return call(global("system"), [interpolate(body)]);
  return operator === "q" || opening === "'" ? text(body) : interpolate(body);
}

function pattern(source: string, previous: Token | undefined): Code {
  // After a value, a slash divides, and what looked like a pattern is code.
  const followsValue =
    previous && (/^(?:variable|number|string)$/.test(previous.type) || /^[)\]]$/.test(previous.text));
  if (source.startsWith("/") && followsValue) return lowerPerl(source.slice(1).replace(/\/\w*$/, ""));
  const [, delimiter = "", flags = ""] = /^s\s*(\W)[\s\S]*\W(\w*)$/.exec(source) ?? [];
  if (/e.*e/.test(flags)) return call(global("eval"), [UNKNOWN]);
  if (!flags.includes("e")) return other([interpolate(source)]);
  const body = source.slice(source.indexOf(delimiter) + 1, -flags.length - 1);
  const end = body.search(
    new RegExp(`(?<!\\\\)\\${{ "{": "}", "(": ")", "[": "]", "<": ">" }[delimiter] ?? delimiter}`),
  );
  return other([lowerPerl(body.slice(end + 1))]);
}

const ENDS_LIST = /^(?:[;)\]}]|or|and|if|unless|for|foreach|while|until|\|\||&&)$/;
const DECLARES = /^(?:my|our|local)$/;

class Reader {
  readonly #tokens: Token[];
  #at = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  statements(closing?: string): Code[] {
    const codes: Code[] = [];
    while (this.#peek() && !(closing && this.#take(closing))) {
      const start = this.#at;
      codes.push(...this.#list());
      if (this.#at === start) codes.push(this.#connective());
    }
    return codes;
  }

  #peek(ahead = 0): string {
    return this.#tokens[this.#at + ahead]?.text ?? "";
  }

  #take(expected: string): boolean {
    const matches = this.#peek() === expected;
    if (matches) this.#at++;
    return matches;
  }

  #connective(): Code {
    const word = this.#tokens[this.#at++]?.text;
    if (word !== "for" && word !== "foreach") return word === "while" ? bind("$_", UNKNOWN) : UNKNOWN;
    this.#take("my");
    const hasVariable = this.#peek().startsWith("$") && this.#peek(1) === "(";
    const variable = hasVariable ? (this.#tokens[this.#at++]?.text ?? "") : "$_";
    return bind(variable, item(this.#term()));
  }

  #list(): Code[] {
    const codes: Code[] = [];
    while (this.#peek() && !ENDS_LIST.test(this.#peek())) {
      if (!this.#take(",") && !this.#take("=>")) codes.push(this.#expression());
    }
    return codes;
  }

  #expression(): Code {
    const first = this.#term();
    if (this.#take("=") || this.#take(".=")) {
      const value = this.#peek(-1) === "=" ? this.#expression() : other([this.#expression()]);
      if (first.is === "name") return bind(first.name, value);
      const variables = first.is === "list" ? first.items : [];
      return other([first, value, ...variables.map((each) => (each.is === "name" ? bind(each.name, UNKNOWN) : each))]);
    }
    if (this.#take(".")) return join([first, this.#expression()]);
    const continues =
      this.#tokens[this.#at]?.type === "operator" && !ENDS_LIST.test(this.#peek()) && this.#peek() !== "=>";
    if (!continues) return first;
    this.#at++;
    return ENDS_LIST.test(this.#peek()) ? other([first]) : other([first, this.#expression()]);
  }

  #term(): Code {
    let code = this.#primary();
    while (this.#peek() === "->" && /^\w/.test(this.#peek(1))) {
      const method = this.#peek(1);
      this.#at += 2;
      code = call(member(code, method), this.#take("(") ? this.statements(")") : []);
    }
    return code;
  }

  #primary(): Code {
    if (DECLARES.test(this.#peek())) this.#at++;
    const previous = this.#tokens[this.#at - 1];
    const { type, text: source } = this.#tokens[this.#at++] ?? { type: "", text: "" };
    if (source === "(") return list(this.statements(")"));
    if (source === "{" || source === "[") return other(this.statements(source === "{" ? "}" : "]"));
    if (type === "string") return quotedText(source);
    if (type === "regex") return pattern(source, previous);
    if (type === "number") return NUMBER;
    if (type === "variable") return this.#variable(source);
    return type === "word" && /^\w/.test(source) ? this.#word(source) : UNKNOWN;
  }

  #variable(source: string): Code {
    if (source === "%ENV") return global("ENV");
    if (source === "@ARGV") return global("ARGV");
    if (source !== "$ENV" || !this.#take("{")) return name(source);
    const key = this.#peek(1) === "}" ? text(this.#peek().replace(/['"]/g, "")) : UNKNOWN;
    return call(global("first"), [{ is: "member", of: global("ENV"), key }, ...this.statements("}")]);
  }

  #word(first: string): Code {
    const path = [first];
    while (this.#peek() === ":" && this.#peek(1) === ":") {
      path.push(this.#peek(2));
      this.#at += 3;
    }
    const word = path.at(-1) ?? "";
    if (this.#peek() === "->") return global(path.join("."));
    if (first === "use" || first === "no") return other(this.#list().filter((code) => code.is !== "call"));
    const isKey =
      this.#peek() === "=>" || (this.#peek() === "}" && /^[$%@].*\{$/.test(this.#peek(-3) + this.#peek(-2)));
    if (isKey || /^[A-Z\d_]+$/.test(word)) return text(word);
    if (this.#peek() === "{" && /^(?:eval|do|sub|else)$/.test(word)) return this.#primary();
    const args = this.#take("(") ? this.statements(")") : this.#list();
    const flat = args.flatMap((argument) => (argument.is === "list" ? argument.items : [argument]));
    return call(global(word), flat.length > 0 ? flat : [name("$_")]);
  }
}

export function lowerPerl(source: string): Code {
  return other(new Reader(tokenize(source)).statements());
}
