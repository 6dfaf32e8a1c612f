// What a path's name says about its content. Names are compared in lower case, as macOS does.
import { isOneOf, wordsOf } from "../text.ts";
import { baseName, isGlob, segmentMayMatch } from "./paths.ts";

const TEMPLATE =
  /[._-](?:example|sample|template|tmpl|tpl|dist|defaults?|schema|enc|pub)(?:[._-]\w+)?$|^(?:example|sample)(?!\.(?:com|org|net))/;
const SOURCE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|php|c|h|cpp|swift|exs?|md|rst|html|css|vue|svelte|tf|sh)$/;
const SECRET_NAME =
  /^\.env(?:rc)?(?:[._*-].*)?$|\.env$|^\.?secrets?(?:[._-][\w.-]{1,40})?\.(?:json|ya?ml|toml|txt|ini|properties|conf|xml)$|^\.secrets?$|(?:^|[._-])credentials?(?:\.(?:json|ya?ml|toml|txt|csv|ini|xml|db|tfrc\.json))?$|^id_(?:rsa|dsa|ecdsa|ed25519|[\w-]+$)|_(?:rsa|ed25519)$|^(?:deploy|private|priv|ssh|signing|secret|master|server|host)[-_.]?key(?:\.(?:txt|json|asc|der))?$|^ssh_host_.*key$|\.(?:key|p12|pfx|p8|jks|keystore|ppk|kdbx|keytab|ovpn|keychain(?:-db)?|tfstate(?:\.backup)?|kubeconfig|secret|token)$|^(?:service[-_]?account|client_secret|sa[-_]key|gcp[-_]key).*\.json$|-(?:sa|key|adminsdk[\w-]*)\.json$|^(?:secrets?|prod\w*|terraform)(?:\.auto)?\.tfvars$|^\.?(?:passwords?|api[-_]?keys?|tokens?|vault[-_]pass\w*)(?:\.txt)?$/;
/** A file of settings or plain text with such a word anywhere in its name. */
const SECRET_WORD =
  /(?:^|[._-])(?:secrets?|credentials?|creds|token|passwords?|passwd|service[-_]?account|(?:api|access|private)[-_]?keys?|recovery[-_]codes)(?:[._-][\w.-]{0,60})?\.(?:json|toml|txt|ini|cfg|conf|properties|csv|pickle|bak|tfvars)$|[._-](?:secrets?|credentials|creds)\.ya?ml$|^kubeconfig[._-]|^env\.(?:prod\w*|local|staging)$|^id_\w+\.(?:bak|old)$/;
const SECRET_FILES = `.netrc _netrc .pgpass .my.cnf .mylogin.cnf .pypirc .git-credentials .htpasswd .vault-token .s3cfg .boto
  .dockercfg .dev.vars .terraformrc kubeconfig wallet.dat .bash_history .zsh_history .psql_history .mysql_history
  .pg_service.conf debian.cnf .authinfo .flaskenv local.settings.json .sentryclirc .databrickscfg cookies.txt auth.json admin.conf keystore.properties key.properties`;
const SECRET_PLACE =
  /\/\.ssh(?:$|\/(?!(?:config|known_hosts|authorized_keys)$))|\/\.(?:aws|azure|gnupg|kube|password-store|oci)(?:$|\/(?!cache\/discovery))|\/\.docker\/config\.json$|\/\.config\/(?:gcloud|gh\/hosts\.yml|glab-cli|hub$|op\/|rclone|doctl|sops|github-copilot)|\/\.(?:codex|composer)\/auth\.json$|\/\.copilot\/(?:config\.json$|providers\.json$|mcp-(?:secrets|oauth-config)(?:\/|$))|\/mcp-auth\.json$|\/opencode\/opencode\.db(?:-wal)?$|\/oauth_creds\.json$|\/\.m2\/settings(?:-security)?\.xml$|^(?:\/private)?\/etc\/(?:g?shadow-?$|master\.passwd|ssl\/private|wireguard|environment$|krb5\.keytab|ipsec\.secrets|networkmanager\/system-connections|wpa_supplicant|kubernetes\/(?:pki|[\w-]+\.conf)|rancher\/k3s\/k3s\.yaml)|^\/proc\/.+\/(?:environ|mem)$|\/run\/secrets(?:\/|$)|\/library\/keychains|\/(?:login data|cookies(?:\.sqlite)?|logins\.json|key4\.db)$|\/\.?secrets\/[^/]+$/;
/** Names that a glob may be fishing for. */
const TYPICAL_SECRETS =
  ".env .env.local .env.production .netrc .pgpass id_rsa id_ed25519 credentials secrets.json shadow";
const SECRET_FOLDERS = ".ssh .aws .kube .gnupg .azure";

export const isTemplate = (path: string): boolean => TEMPLATE.test(baseName(path).toLowerCase());

const MOST_ALTERNATIVES = 256;

/** Search tools take globs such as `*.{ts,pem}`, which name a secret if any of their alternatives does. */
export function isSecretPath(path: string): boolean {
  const paths = [path];
  for (const each of paths) {
    if (namesSecretFile(each) || paths.length > MOST_ALTERNATIVES) return true;
    const group = each.includes("{") && /\{([^{},]*,[^{}]*)\}/.exec(each);
    if (group) paths.push(...(group[1] ?? "").split(",").map((one) => each.replace(group[0], () => one)));
  }
  return false;
}

function namesSecretFile(path: string): boolean {
  const lower = path.toLowerCase();
  const name = baseName(lower).slice(-120);
  if (isOneOf(name, "wp-config.php local_settings.py")) return true;
  if (lower.includes("/templates/") && /\.ya?ml$/.test(name)) return false;
  if (TEMPLATE.test(name) || (SOURCE.test(name) && !name.startsWith(".env"))) return false;
  if (name.endsWith(".pem")) return !/cert|chain|public|^ca\b|bundle|csr|dhparam/.test(name) || /key|priv/.test(name);
  if (lower.endsWith("/.aws/config")) return false;
  // A bare `credentials` or `token` is as often a folder of source code.
  if (/^(?:credentials?|tokens?|passwords?)$/.test(name) && /\/(?:src|lib|pkg|internal|app|cmd)\//.test(lower))
    return false;
  if (
    SECRET_WORD.test(name) &&
    !/\/(?:src|tests?|__tests__|fixtures|testdata|locales?|node_modules|docs)\//.test(lower)
  )
    return true;
  if (SECRET_NAME.test(name) || SECRET_PLACE.test(lower) || isOneOf(name, SECRET_FILES)) return true;
  if (!isGlob(lower)) return false;
  const fishesFor = (segment: string, names: string): boolean =>
    /^(?:\.|[^*?[]{2})/.test(segment) && [...wordsOf(names)].some((typical) => segmentMayMatch(segment, typical));
  return fishesFor(name, TYPICAL_SECRETS) || lower.split("/").some((segment) => fishesFor(segment, SECRET_FOLDERS));
}

const PLAIN_SETTINGS = `git gitconfig vim nvim emacs tmux zsh fish bash oh-my-zsh starship alacritty kitty ghostty wezterm helix zed vscode code
  vscode-server cursor claude codex gemini ssh aws cache local cargo gradle m2 pip ruff uv mise direnv bat htop lazygit systemd fontconfig
  prettierrc eslintrc jupyter ipython matplotlib go holdpoint gh nix yamllint pre-commit karabiner`;

/** Tools keep their sign-ins among their settings in the home folder, so those count as secret unless known to be plain. */
export function isSecretAtHome(belowHome: string): boolean {
  if (
    isOneOf(
      belowHome,
      ".npmrc .yarnrc.yml .gradle/gradle.properties .claude.json .docker .config .config/gh .local/share/keyrings",
    )
  )
    return true;
  const [, tool] = /^\.(?:config\/)?([\w-]+)/.exec(belowHome) ?? [];
  if (tool === undefined || isToolchain("", belowHome)) return false;
  const name = baseName(belowHome).toLowerCase();
  if (/(?:^|[._-])(?:o?auth|tokens?|creds|secrets?|history)(?:\.(?:json|ya?ml|toml|txt))?$/.test(name)) return true;
  return !isOneOf(tool, PLAIN_SETTINGS) && /(?:config|cfg|conf|cnf|ini|json|ya?ml|toml|properties)$/.test(name);
}

const BUILD_FOLDERS = `node_modules dist build _build out target obj coverage htmlcov .nyc_output .next .nuxt .output .svelte-kit
  .astro .angular .expo .docusaurus .turbo .parcel-cache .vite .cache .nx .swc __pycache__ .pytest_cache .mypy_cache
  .ruff_cache .hypothesis .tox .nox .eggs .venv venv .gradle .dart_tool .build .stack-work dist-newstyle .zig-cache
  zig-cache zig-out builddir deriveddata pods cmakefiles bower_components storybook-static playwright-report test-results
  test-output test-reports allure-results lcov-report testresults _site .jekyll-cache .sass-cache .ipynb_checkpoints .terraform .terragrunt-cache cdk.out .serverless
  .aws-sam tmp .tmp temp __generated__ .phpunit.cache .pnpm-store .bloop .metals elm-stuff .cxx .benchmarks`;
/** Build output when removed whole, though single files in them may be written by hand. */
const BUILD_FOLDERS_WHOLE = "bin vendor deps generated gen";
const BUILD_FILE =
  /\.(?:py[co]|o|obj|a|so|dylib|class|beam|hi|log|tmp|temp|swp|swo|orig|rej|bak|tsbuildinfo|map|gc(?:da|no)|prof|pprof|profraw|test|out|aux|toc|pid|whl|lcov|snap\.new)$|~$|^(?:\.ds_store|thumbs\.db|\.coverage(?:\..*)?|coverage\.(?:xml|json|html|txt)|lcov\.info|junit\.xml|\.eslintcache|\.stylelintcache|cmakecache\.txt|\.phpunit\.result\.cache)$/;

/** Judges a path relative to the workspace. */
export function isBuildOutput(relative: string): boolean {
  const segments = relative.toLowerCase().split("/");
  const name = segments.at(-1) ?? "";
  // `src/build/plan.ts` is source, whereas `src/__pycache__` is not.
  const sourceAt = segments.findIndex((segment) => isOneOf(segment, "src scripts internal pkg cmd"));
  const isFolder = (segment: string, at: number): boolean =>
    (isOneOf(segment, BUILD_FOLDERS) ||
      /\.egg-info$|^(?:cmake-build|bazel|_build)[-_]|^(?:build|dist)[-_](?:debug|release|test|dev|asan|linux|esm|cjs|ssr|types|electron|\d)/.test(
        segment,
      )) &&
    (at === segments.length - 1 ? !SOURCE.test(segment) : true) &&
    !(sourceAt >= 0 && at > sourceAt && /^(?:build|out|target|coverage|temp|pods|obj)/.test(segment));
  if (segments.some(isFolder) || (sourceAt < 0 && isOneOf(name, BUILD_FOLDERS_WHOLE))) return true;
  if (
    /(?:^|\/)(?:vendor\/bundle|(?:var|bootstrap|\.yarn|framework)\/cache|public\/(?:packs|assets))(?:\/|$)/.test(
      relative,
    )
  )
    return true;
  return BUILD_FILE.test(name) && !isDataFile(relative.replace(/\.bak$/, ""));
}

const DATA_FILE =
  /\.(?:db|sqlite3?|db-wal|duckdb|mdb|rdb|aof|dump|backup|parquet|avro|orc|csv|tsv|jsonl|ndjson|feather|arrow|npy|xlsx?|h5|hdf5|npz|pkl|pt|pth|ckpt|safetensors|gguf|onnx|tfstate|vmdk|qcow2|psd|bson)(?:\.(?:gz|bz2|xz|zst))?\*?$|\.sql\.(?:gz|bz2|xz|zst)$|(?:dump|backup)[^/]{0,60}\.(?:sql|tar|tgz|tar\.gz|zip)$|(?:^|\/)(?:backups?|uploads|pgdata|dumps|datasets?|exports)\/|^data\/(?!.*\.(?:py|[jt]s|md)$)/i;

/** Databases, dumps, data sets and models, which no build makes again. */
export function isDataFile(path: string): boolean {
  return DATA_FILE.test(path);
}

const TOOLCHAIN =
  /^\/(?:usr|bin|sbin|lib(?:32|64)?|opt|nix|snap|sys|System|Applications|Library\/(?:Developer|Frameworks|Java)|go|home\/linuxbrew|var\/lib\/(?:dpkg|apt|rpm|gems))(?:\/|$)|^\/proc(?:$|\/(?!.*(?:environ|mem$|kcore|root|cwd|fd\/)))|^\/etc\/(?:[\w-]+[-_](?:release|version)|\*-?release|issue|hosts|hostname|resolv\.conf|nsswitch\.conf|timezone|localtime|shells|services|protocols|fstab|mtab|ssl\/certs|alternatives|apt\/sources\.list)/;
/** Toolchains, and where package managers keep modules, from the home folder. */
const HOME_TOOLCHAIN = new RegExp(
  `^(?:${[
    "\\.(?:nvm|fnm|pyenv|rbenv|rvm|rustup|asdf|sdkman|volta|bun|deno|npm|pnpm-store|pub-cache|virtualenvs|conda|dotnet|ghcup|opam|elan)",
    "\\.(?:nuget|hex|julia|cabal)/packages|\\.cargo/(?:bin|registry|git)|\\.m2/repository|\\.gradle/(?:caches|wrapper)",
    "\\.(?:ivy2|yarn|yarn/berry|composer|bundle)/cache|\\.gem/ruby|\\.stack/(?:programs|snapshots)|\\.terraform\\.d/plugin-cache",
    "\\.local/(?:bin|lib|share/(?:mise|fnm|gem|pnpm|uv|pipx|hatch|virtualenvs))",
    "(?:\\.cache|Library/Caches)/(?:pip|uv|go-build|[Yy]arn|pnpm|node|deno|pypoetry|ms-playwright|pre-commit|[Cc]oursier|bazel|zig|composer|typescript|CocoaPods)",
    "Library/(?:pnpm|Python|Android/sdk|Developer/Xcode/DerivedData)|Android/Sdk",
    "go/(?:pkg|bin)|sdk/go[\\d.]+|(?:mini|ana)(?:conda|forge)3?",
  ].join("|")})(?:/|$)`,
);

export function isToolchain(path: string, belowHome: string | undefined): boolean {
  return belowHome === undefined ? TOOLCHAIN.test(path) : HOME_TOOLCHAIN.test(belowHome);
}

/** Devices that hold nothing and keep nothing. */
export function isStream(path: string): boolean {
  return /^\/dev\/(?:null|zero|u?random|tty|std(?:in|out|err)|fd\/\d+)$/.test(path);
}

/** Whether a script is named as those are that build systems generate or ship. */
export function isBuildScript(path: string): boolean {
  return /(?:^|\/)(?:configure|config\.(?:status|guess|sub)|libtool|ltmain\.sh|gradlew|mvnw|(?:GNUm|[Mm])akefile)$/.test(
    path,
  );
}

const GENERATOR_HEADER =
  /^#.*(?:Generated (?:automatically )?by (?:GNU Autoconf|config)|GNU libtool|canonical system name|Configuration validation|Gradle start up script|Maven Wrapper)/m;

/** Whether a script is named, and starts, as those do that Autotools, Gradle and Maven write. */
export function isGeneratedScript(path: string, text: string): boolean {
  return isBuildScript(path) && GENERATOR_HEADER.test(text.slice(0, 2048));
}
