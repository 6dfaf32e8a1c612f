import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { atHome } from "#protocol";

/** From the home folder. */
const STORES = `.ssh .gnupg .aws .azure .kube .oci .password-store .pki .docker/config.json .docker/contexts .netrc
  .git-credentials .pgpass .my.cnf .pypirc .vault-token .claude.json .claude/.credentials.json .terraform.d/credentials.tfrc.json
  .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings .local/share/kwalletd .local/share/fish/fish_history
  .mozilla .thunderbird snap/firefox .var/app .config/gcloud .config/gh .config/glab-cli .config/hub .config/op .config/rclone
  .config/doctl .config/sops .config/github-copilot .config/holdpoint .config/containers/auth.json .config/google-chrome
  .config/chromium .config/BraveSoftware .config/microsoft-edge .config/Slack .config/Signal .config/1Password .config/Bitwarden
  .fly .wrangler .config/.wrangler .config/netlify .config/stripe .config/heroku .local/share/com.vercel.cli .pulumi/credentials.json
  .codex/auth.json .copilot/config.json .copilot/providers.json .copilot/mcp-config.json .copilot/mcp-secrets
  .copilot/mcp-oauth-config .pi/agent/auth.json .pi/agent/mcp-auth.json .pi/agent/models.json .local/share/opencode/auth.json
  .local/share/opencode/mcp-auth.json .local/share/opencode/opencode.db .local/share/opencode/opencode.db-wal
  .config/opencode/opencode.json .config/opencode/opencode.jsonc .pi/agent/mcp.json .claude/.claude.json .gemini/oauth_creds.json`;
const VARIABLES = [
  "KUBECONFIG",
  "GOOGLE_APPLICATION_CREDENTIALS",
  "AWS_SHARED_CREDENTIALS_FILE",
  "GNUPGHOME",
  "GH_CONFIG_DIR",
];

/** They say where packages come from, and hold the tokens for that. An install needs both; other code gets only the first. */
const REGISTRY_SETTINGS = [
  ".npmrc",
  ".yarnrc.yml",
  ".bunfig.toml",
  ".config/pip/pip.conf",
  ".pip/pip.conf",
  ".cargo/credentials.toml",
  ".cargo/credentials",
];
/** Any build with these may fetch, so it reads them. */
const BUILD_SETTINGS = [".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties"];

/** A copy from before the folder was moved may still be in the usual place. */
function placesOf(path: string, home: string, env: NodeJS.ProcessEnv): string[] {
  return [...new Set([join(home, path), atHome(path, home, env)])];
}

export function registrySettings(home: string, env: NodeJS.ProcessEnv): string[] {
  return REGISTRY_SETTINGS.flatMap((path) => placesOf(path, home, env));
}

/** The same for the whole machine, where every sandbox shows them. */
export function systemRegistrySettings(env: NodeJS.ProcessEnv): string[] {
  const folders = (env.XDG_CONFIG_DIRS || "/etc/xdg").split(":");
  return [
    ...["/etc/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"],
    ...folders.flatMap((folder) => [join(folder, "pip/pip.conf"), join(folder, "uv/uv.toml")]),
    join(process.execPath, "../../etc/npmrc"),
  ];
}

export function buildSettings(home: string): string[] {
  return BUILD_SETTINGS.map((path) => join(home, path));
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The known stores, and files that are named like secrets in the home folder and among tools' settings. Some may not exist. */
export function credentialStores(
  home: string,
  env: NodeJS.ProcessEnv,
  isSecretPath: (path: string) => boolean,
): string[] {
  const foldersIn = (parent: string, wanted: RegExp): string[] =>
    entriesOf(parent).flatMap((entry) =>
      entry.isDirectory() && wanted.test(entry.name) ? join(parent, entry.name) : [],
    );
  const everywhere = (path: string): string[] => placesOf(path, home, env);
  const searched = [home, ...foldersIn(home, /^\./), ...everywhere(".config").flatMap((at) => foldersIn(at, /^/))];
  const named = searched.flatMap((folder) =>
    entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? [] : join(folder, entry.name))),
  );
  const needed = [...registrySettings(home, env), ...buildSettings(home)];
  return [
    ...STORES.split(/\s+/).flatMap(everywhere),
    ...VARIABLES.flatMap((name) => env[name]?.split(":") ?? []),
    ...named.filter((path) => isSecretPath(path) && !needed.includes(path)),
    ...(process.getuid?.() === 0 ? ["/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/etc/kubernetes"] : []),
  ];
}
