// How each remote client is told where to act.
import type { Place, PlacePart } from "#protocol";

/**
 * Space-separated, and the first that is given wins: `-n` is a flag, `$1` an operand, and `NAME` a variable.
 * A variable's name may hold `*`, and is then looked for only among those that the command sets.
 */
type Sources = string;

/** The settings files that `packages/facts` can read a place from. */
export type SettingsKind = "kubernetes" | "docker" | "gcloud" | "azure" | "terraform" | "git";

export interface Client {
  programs: string;
  parts: Partial<Record<PlacePart, Sources>>;
  port?: Sources;
  /** Flags that take in every namespace. */
  everywhere?: string;
  /** The parts that it always has, with what each is when nothing sets it. "" where that cannot be told. */
  defaults?: Place;
  settings?: SettingsKind;
  /** Files that say which server gets the credentials. */
  settingsFiles?: Sources;
  /** Subcommands that change a part for later commands, to their last operand. */
  selects?: Record<string, PlacePart>;
  /** `true` if it shows its credentials to whichever server it is pointed at, or else the variables that it would show. */
  credentials?: true | Sources;
  /** It signs its requests, so an emulator on this machine never sees the secret key. */
  signs?: boolean;
  /** Its operands and manifests may name other namespaces than its own. */
  namesObjects?: boolean;
  /** Hosts that are no other server, as a regular expression. */
  ownHosts?: string;
  /** A URL among its operands, or a repository's full name, chooses the server. */
  followsUrls?: boolean;
  /** It takes its settings from the folder that it runs in. */
  inFolder?: boolean;
}

const SERVER_FLAGS =
  "--server --host --hostname --address --addr --endpoint --endpoints --endpoint-url --url --uri --api --api-url --api-host --api-base --base-url --registry --repository-url --db-url --database-url --bootstrap-server --brokers";

/** The flags that mean the same to most programs. */
const USUAL_PARTS: Client["parts"] = {
  context: "--context --kube-context",
  profile: "--profile",
  account: "--account --subscription --org --organization --team --scope",
  project: "--project --project-id --project-ref --project_id",
  region: "--region --zone --location",
  environment: "--env --environment --stage",
  namespace: "--namespace",
  host: SERVER_FLAGS,
  database: "--database --dbname --db",
  repository: "--repo",
  stack: "--stack --stack-name --app --site",
  config: "--config --inventory --schema",
};

export const ANY_CLIENT: Client = { programs: "", parts: USUAL_PARTS, port: "--port", inFolder: true };

/** A service's own command, which signs in with a token wherever its variables point. */
function service(programs: string, prefixes: string, parts: Client["parts"] = {}): Client {
  const variables = prefixes.replace(/\S+/g, "$&_*URL $&_*HOST $&_*ADDR $&_*ADDRESS $&_*ENDPOINT $&_*SERVER");
  const host = `${parts.host ?? ""} ${SERVER_FLAGS} ${variables}`;
  return { programs, parts: { ...USUAL_PARTS, ...parts, host }, credentials: true, inFolder: true };
}

const KUBERNETES: Omit<Client, "programs"> = {
  parts: {
    context: "--context --kube-context --kubeconfig-context",
    cluster: "--server --kube-apiserver --cluster KUBERNETES_MASTER HELM_KUBEAPISERVER",
    account: "--as --user --kube-as-user",
    namespace: "-n --namespace",
  },
  everywhere: "-A --all-namespaces",
  defaults: { context: "", namespace: "default" },
  settings: "kubernetes",
  settingsFiles: "--kubeconfig KUBECONFIG",
  credentials: true,
};

const AWS_PARTS: Client["parts"] = {
  profile: "--profile --aws-profile AWS_PROFILE AWS_DEFAULT_PROFILE",
  account: "AWS_ACCESS_KEY_*",
  region: "--region AWS_REGION AWS_DEFAULT_REGION",
  host: "--endpoint-url AWS_ENDPOINT_URL AWS_ENDPOINT_URL_*",
};

const AWS: Omit<Client, "programs"> = {
  parts: AWS_PARTS,
  defaults: { profile: "default" },
  settingsFiles: "AWS_CONFIG_FILE",
  credentials: true,
  signs: true,
  // A service's own endpoints. Longer names under amazonaws.com are its customers' servers.
  ownHosts: "[\\w-]+(?:\\.dualstack)?(?:\\.[a-z]{2}(?:-[a-z]+){1,2}-\\d)?\\.amazonaws\\.com",
};

const POSTGRES_PARTS: Client["parts"] = {
  context: "PGSERVICE",
  host: "PGHOSTADDR -h --host PGHOST",
  database: "-d --dbname PGDATABASE",
  account: "-U --username PGUSER",
};

const POSTGRES: Omit<Client, "programs"> = {
  parts: POSTGRES_PARTS,
  port: "-p --port PGPORT",
  defaults: { host: "localhost", database: "default" },
  settingsFiles: "PGSERVICEFILE",
  credentials: "PGPASSWORD",
};

const MYSQL_PARTS: Client["parts"] = {
  context: "--login-path --defaults-group-suffix",
  host: "-h --host -S --socket MYSQL_HOST",
  database: "-D --database $1",
};

const FORGE: Omit<Client, "programs" | "parts"> = {
  defaults: { repository: "" },
  settings: "git",
  followsUrls: true,
  credentials: true,
  ownHosts: "(?:\\w+\\.)?github\\.com|gitlab\\.com",
};

export const CLIENTS: Client[] = [
  {
    programs: "kubectl oc k kubecolor microk8s k3s k0s",
    ...KUBERNETES,
    namesObjects: true,
    parts: { ...KUBERNETES.parts, cluster: `-s ${KUBERNETES.parts.cluster}` },
    selects: { "config use-context": "context", "config use": "context", "config set-context": "namespace" },
  },
  { programs: "kubectx", parts: {}, settings: "kubernetes", selects: { "": "context" } },
  { programs: "kubens", parts: {}, settings: "kubernetes", selects: { "": "namespace" } },
  {
    programs: "helm",
    ...KUBERNETES,
    parts: {
      ...KUBERNETES.parts,
      context: "--kube-context HELM_KUBECONTEXT",
      namespace: "-n --namespace HELM_NAMESPACE",
    },
  },
  {
    programs: "helmfile skaffold tilt devspace kapp tk",
    ...KUBERNETES,
    parts: { ...KUBERNETES.parts, environment: "-e --environment", profile: "-p --profile", stack: "-a --app" },
    inFolder: true,
  },
  {
    programs: `stern kubetail popeye kubent kube-capacity k9s telepresence argo flux velero tkn kn istioctl linkerd cilium
      calicoctl cmctl kubeadm`,
    ...KUBERNETES,
  },
  {
    programs: "docker podman nerdctl finch docker-compose podman-compose",
    parts: {
      context: "--context --connection DOCKER_CONTEXT",
      host: "-H --host DOCKER_HOST CONTAINER_HOST",
      stack: "--project-name COMPOSE_PROJECT_NAME",
    },
    defaults: { context: "default" },
    settings: "docker",
    selects: { "context use": "context" },
    inFolder: true,
  },
  { programs: "aws awslocal eksctl s5cmd", ...AWS },
  {
    programs: "cdk cdktf sam serverless sls sst amplify eb",
    ...AWS,
    parts: { ...AWS_PARTS, environment: "--stage -s --config-env", stack: "--stack-name" },
    inFolder: true,
  },
  {
    programs: "gcloud gsutil bq",
    parts: {
      context: "--configuration CLOUDSDK_ACTIVE_CONFIG_NAME",
      account: "--impersonate-service-account --account CLOUDSDK_CORE_ACCOUNT",
      project: "--project --project_id CLOUDSDK_CORE_PROJECT",
      region: "--region --zone --location",
      host: "--api CLOUDSDK_API_ENDPOINT_OVERRIDES_* CLOUDSDK_PROXY_ADDR*",
      database: "--dataset_id",
    },
    defaults: { project: "" },
    settings: "gcloud",
    settingsFiles: "CLOUDSDK_CONFIG",
    selects: { "config set project": "project", "config configurations activate": "project" },
    credentials: true,
  },
  {
    programs: "az",
    parts: { account: "--subscription", project: "-g --resource-group", host: "-u --url --uri" },
    defaults: { account: "" },
    settings: "azure",
    settingsFiles: "AZURE_CONFIG_DIR",
    selects: { "account set": "account" },
    credentials: true,
    ownHosts: "/.*|[\\w.-]+\\.(?:azure\\.(?:com|net)|microsoft\\.com|windows\\.net)",
  },
  {
    programs: "terraform tofu terragrunt",
    ...AWS,
    parts: {
      ...AWS_PARTS,
      project: "GOOGLE_PROJECT",
      stack: "TF_WORKSPACE",
      host: `${AWS_PARTS.host} TF_CLOUD_HOST* TFE_HOST* KUBE_HOST* VAULT_ADDR*`,
      config: "-var-file -var -state -backend-config TF_VAR_* TF_CLI_ARGS*",
    },
    defaults: { stack: "default" },
    settings: "terraform",
    selects: { "workspace select": "stack", "workspace new": "stack" },
    inFolder: true,
  },
  {
    ...service("pulumi", "PULUMI", { profile: "AWS_PROFILE", stack: "-s --stack PULUMI_STACK" }),
    defaults: { stack: "" },
    selects: { "stack select": "stack", "stack init": "stack" },
  },
  { programs: "psql pgcli", ...POSTGRES, parts: { ...POSTGRES_PARTS, database: "-d --dbname $1 PGDATABASE" } },
  {
    programs: "pg_dump dropdb createdb vacuumdb reindexdb pgbench",
    ...POSTGRES,
    parts: { ...POSTGRES_PARTS, database: "-d --dbname $1 PGDATABASE" },
  },
  { programs: "pg_dumpall pg_restore createuser dropuser", ...POSTGRES },
  {
    programs: "mysql mariadb mycli mysqldump mariadb-dump mysqlshow mysqlimport mysqlcheck mysqladmin mariadb-admin",
    parts: MYSQL_PARTS,
    port: "-P --port MYSQL_TCP_PORT",
    defaults: { host: "" },
    settingsFiles: "--defaults-file --defaults-extra-file",
    credentials: "MYSQL_PWD",
  },
  { programs: "sqlite3 sqlite litecli duckdb", parts: { database: "$1" }, inFolder: true },
  {
    programs: "clickhouse-client clickhouse",
    parts: { context: "--connection", host: "-h --host CLICKHOUSE_HOST", database: "-d --database" },
    port: "--port",
    defaults: { host: "" },
    credentials: "CLICKHOUSE_PASSWORD",
  },
  {
    programs: "sqlcmd",
    parts: { host: "-S SQLCMDSERVER", database: "-d SQLCMDDBNAME" },
    credentials: "SQLCMDPASSWORD",
  },
  { programs: "snowsql", parts: { context: "-c --connection", account: "-a --accountname", database: "-d --dbname" } },
  {
    programs: "cqlsh trino presto usql beeline cockroach",
    parts: { host: "--url --server --host -u $1", database: "-k --keyspace --catalog -d", namespace: "--schema" },
  },
  {
    programs: "redis-cli valkey-cli keydb-cli",
    parts: { host: "-u -s -h", database: "-n" },
    port: "-p",
    defaults: { host: "localhost", database: "0" },
    credentials: "REDISCLI_AUTH",
  },
  {
    programs: "mongosh mongo mongodump mongoexport mongorestore mongoimport",
    parts: { host: "--uri --host", database: "-d --db $1" },
    port: "--port",
    defaults: { host: "localhost" },
  },
  { programs: "kcat kafkacat", parts: { host: "-b" } },
  { programs: "nodetool", parts: { host: "-h --host" }, port: "-p" },
  {
    programs: "etcdctl",
    parts: { host: "--endpoints ETCDCTL_ENDPOINTS" },
    credentials: "ETCDCTL_USER ETCDCTL_PASSWORD",
  },
  {
    programs: "prisma knex sequelize sequelize-cli typeorm drizzle-kit dbmate goose migrate sqlx diesel atlas alembic",
    parts: { ...USUAL_PARTS, database: "--url -url -u -database --database-url DATABASE_URL", host: undefined },
    defaults: { database: "" },
    inFolder: true,
  },
  { programs: "dbt", parts: { profile: "--profile", environment: "-t --target DBT_TARGET" }, inFolder: true },
  { programs: "ansible ansible-playbook", parts: { config: "-i --inventory", machine: "-l --limit" }, inFolder: true },
  { programs: "ssh scp", parts: { account: "-l", config: "-J -F -p -P" } },
  { programs: "curl wget http https xh rsync", parts: {} },
  { programs: "git", parts: { repository: "--repo" }, defaults: { repository: "" }, settings: "git" },
  {
    programs: "gh",
    ...FORGE,
    parts: { repository: "-R --repo GH_REPO", host: "--hostname GH_HOST" },
    settingsFiles: "GH_CONFIG_DIR",
  },
  {
    programs: "glab",
    ...FORGE,
    parts: { repository: "-R --repo", host: "--hostname GITLAB_API_HOST GITLAB_HOST GITLAB_URI GL_HOST" },
    settingsFiles: "GLAB_CONFIG_DIR",
  },
  service("vault bao", "VAULT BAO", { host: "-address VAULT_ADDR", namespace: "-namespace -ns VAULT_NAMESPACE" }),
  service("nomad", "NOMAD", {
    host: "-address NOMAD_ADDR",
    namespace: "-namespace NOMAD_NAMESPACE",
    region: "-region",
  }),
  service("consul", "CONSUL", { host: "-http-addr CONSUL_HTTP_ADDR", region: "-datacenter" }),
  service("argocd", "ARGOCD", { host: "--server ARGOCD_SERVER" }),
  service("doctl hcloud linode-cli vultr-cli scw civo", "DIGITALOCEAN HCLOUD LINODE_CLI SCW CIVO"),
  service("databricks", "DATABRICKS", { profile: "-p --profile DATABRICKS_CONFIG_PROFILE" }),
  service("heroku", "HEROKU", { stack: "-a --app -r --remote HEROKU_APP" }),
  service("fly flyctl", "FLY", { stack: "-a --app FLY_APP", config: "-c --config" }),
  service("vercel vc netlify ntl firebase", "VERCEL_API NETLIFY_API", {
    account: "-S --scope",
    project: "-P --project",
  }),
  service("wrangler", "CLOUDFLARE CF_API", { environment: "-e --env", config: "-c --config" }),
  service("railway render pscale neonctl neon turso", "RAILWAY RENDER PLANETSCALE NEON_API TURSO_API"),
  service("stripe sentry-cli twilio", "STRIPE SENTRY"),
  service("doppler infisical", "DOPPLER INFISICAL", { project: "-p --project", config: "-c --config" }),
  service("twine", "TWINE"),
  {
    programs: "nats rpk temporal tctl influx",
    parts: { ...USUAL_PARTS, host: `-s ${SERVER_FLAGS} NATS_URL TEMPORAL_ADDRESS`, namespace: "-n --namespace" },
    credentials: "NATS_PASSWORD NATS_TOKEN TEMPORAL_API_KEY INFLUX_TOKEN",
  },
];

/** These run another program with variables of their own choosing. */
export const SETS_VARIABLES = "aws-vault dotenv dotenvx env-cmd direnv doppler infisical chamber op sops railway";
