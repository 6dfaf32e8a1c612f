import type { InstructionFormat } from "#protocol";

/** Another path that a file names, and how it is read. */
type Reference = [path: string, format: InstructionFormat];

export interface Format {
  /** Which files of a folder count, by their path within it. */
  members: RegExp;
  /** How many levels of folders are looked into. */
  depth: number;
  /** A folder counts only if it holds this file. */
  marker?: string;
  /** It is looked for in the folders above too. */
  climbs?: boolean;
  references?(text: string): Reference[] | Promise<Reference[]>;
}

const ANY_DEPTH = Number.POSITIVE_INFINITY;
const NOTHING = /(?!)/;

function found(text: string, pattern: RegExp, format: InstructionFormat): Reference[] {
  return [...text.matchAll(pattern)].map(([, path = ""]) => [path, format]);
}

// These patterns find more than a parser would. A name that leads to no file costs one look.
const SETTINGS_FILE = /(?<![\w./-])([\w./-]{1,200}\.(?:ya?ml|json|j2|gotmpl|sh|sql|env|conf|cfg))\b/g;
const PLAYBOOK_FOLDERS = ["roles", "group_vars", "host_vars", "tasks", "handlers", "vars", "templates", "ansible.cfg"];

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Any text in a kustomization may be a path, and a generator's may start with `KEY=`. */
async function kustomizationReferences(text: string): Promise<Reference[]> {
  const { parseDocument } = await import("yaml");
  const fields = Object(parseDocument(text, { schema: "failsafe", logLevel: "silent" }).toJS());
  return Object.entries(fields).flatMap(([key, value]) =>
    textsIn(value)
      .filter((path) => !/[\n\0]/.test(path))
      .map((path): Reference => [path.replace(/^[\w.-]+=/, ""), key.endsWith("Generator") ? "value" : "kustomization"]),
  );
}

export const FORMATS: Record<InstructionFormat, Format> = {
  file: { members: /./, depth: ANY_DEPTH },
  value: { members: /./, depth: ANY_DEPTH },
  script: { members: /^(?:__main__\.py|index\.[cm]?js|main\.go)$/, depth: 0 },
  manifests: { members: /\.(?:ya?ml|json)$/, depth: ANY_DEPTH },
  kustomization: {
    members: /^(?:kustomization\.ya?ml|Kustomization)$/,
    depth: 0,
    references: kustomizationReferences,
  },
  chart: {
    members: /./,
    depth: ANY_DEPTH,
    marker: "Chart.yaml",
    references: (text) => found(text, /repository: *["']?file:\/\/([\w./-]+)/g, "chart"),
  },
  deployment: {
    members:
      /^(?:(?:helmfile|skaffold|devspace|serverless|template|Pulumi(?:\.[\w-]+)?)\.ya?ml(?:\.gotmpl)?|Tiltfile|cdk(?:tf)?\.json|(?:fly|samconfig|wrangler)\.toml|wrangler\.jsonc?|__main__\.py|index\.[jt]s|main\.go)$/,
    depth: 0,
    references: (text) => [
      ...found(text, SETTINGS_FILE, "file"),
      ...found(text, /chart(?:Path)?: *["']?([\w./-]+)/g, "chart"),
    ],
  },
  terraform: {
    members: /\.(?:tf|tofu)(?:\.json)?$|^(?:terraform|.*\.auto)\.tfvars(?:\.json)?$|^[^.].*\.hcl$/,
    depth: 0,
    references: (text) => [
      [".terraform/environment", "file"],
      ...found(text, /\bsource"?\s*[=:]\s*"(\.\.?\/[^"]*)"/g, "terraform"),
      ...found(text, /\b(?:template)?file(?:base64)?\(\s*"(?:\$\{path\.\w+\}\/)?([^"$]+)"/g, "file"),
    ],
  },
  playbook: {
    members: NOTHING,
    depth: 0,
    references: (text) => [
      ...PLAYBOOK_FOLDERS.map((name): Reference => [name, "file"]),
      ...found(text, SETTINGS_FILE, "playbook"),
    ],
  },
  compose: {
    members: /^(?:(?:docker-)?compose(?:\.override)?\.ya?ml)$/,
    depth: 0,
    climbs: true,
    references: (text) => [[".env", "value"], ...found(text, SETTINGS_FILE, "compose")],
  },
  sql: {
    members: NOTHING,
    depth: 0,
    references: (text) =>
      found(text, /(?:\\(?:ir?|include\w*|\.)|\bsource|\.read|^:r)[ \t]+['"]?([^\s;'"]+)/gim, "sql"),
  },
  migrations: {
    members:
      /(?:^|\/)(?:migrations?|migrate|versions|changelog|drizzle)\/.*\.(?:sql|py|[cm]?[jt]s|xml|ya?ml)$|^(?:sql\/)?[^/]+\.sql$|\.prisma$/,
    depth: 5,
  },
  makefile: {
    members: /^(?:GNUm|[Mm])akefile$/,
    depth: 0,
    references: (text) =>
      [...text.matchAll(/^[-s]?include (.*)/gm)].flatMap(([, names = ""]) => found(names, /(\S+)/g, "makefile")),
  },
  tasks: {
    members: /^(?:\.?justfile|Taskfile\.ya?ml|Rakefile|magefile\.go|(?:tasks|fabfile)\.py)$/i,
    depth: 0,
    climbs: true,
  },
  scripts: { members: /^package\.json$/, depth: 0, climbs: true },
};
