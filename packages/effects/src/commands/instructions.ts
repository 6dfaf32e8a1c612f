// The files that programs take their instructions from. An approval or a grant is bound to their content.
import type { InstructionFormat } from "#protocol";

/** One way in which a program is given instructions. Lists of names are space-separated. */
export interface Instructed {
  format: InstructionFormat;
  /** The flags whose values name such files. */
  flags?: string;
  /** Any word that is no flag may name one. */
  operands?: boolean;
  /** What it reads where none of `flags` is given. */
  otherwise?: string;
  /** Only where one of these words is given. */
  under?: string;
  /** Only where it runs the project's code. */
  runsCode?: boolean;
}

export interface InstructionSpec {
  program: string;
  /** The flags that move it to another folder. */
  cwd?: string;
  reads: Instructed[];
  /** A command, and what it reads as PATH#FORMAT, from the current folder. */
  example: [command: string, ...sources: string[]];
}

const COMPOSE: Instructed[] = [
  { format: "compose", flags: "-f --file", otherwise: "." },
  { format: "value", flags: "--env-file" },
];

export const instructionSpecs: InstructionSpec[] = [
  {
    program: "kubectl oc k kubecolor microk8s k3s k0s",
    reads: [
      { format: "manifests", flags: "-f --filename" },
      { format: "kustomization", flags: "-k --kustomize" },
      { format: "kustomization", under: "kustomize", operands: true, otherwise: "." },
      { format: "file", flags: "--patch-file" },
      { format: "value", flags: "--from-file --from-env-file --cert --key" },
    ],
    example: [
      "kubectl apply -f a,b --filename=c -k live",
      "a#manifests",
      "b#manifests",
      "c#manifests",
      "live#kustomization",
    ],
  },
  {
    program: "kustomize",
    reads: [{ format: "kustomization", under: "build", operands: true, otherwise: "." }],
    example: ["kustomize build live | kubectl apply -f -", "live#kustomization"],
  },
  {
    program: "helm",
    reads: [
      { format: "chart", under: "install upgrade template push", operands: true },
      { format: "file", flags: "-f --values" },
      { format: "value", flags: "--set-file" },
    ],
    example: ["helm upgrade web ./chart -f live --set-file motd=hello", "chart#chart", "live#file", "hello#value"],
  },
  {
    program: "helmfile skaffold devspace kapp tilt",
    reads: [{ format: "deployment", flags: "-f --file --filename", otherwise: "." }],
    example: ["helmfile apply", ".#deployment"],
  },
  {
    program: "argocd argo flux velero tkn kn istioctl calicoctl talosctl eksctl kops",
    reads: [{ format: "manifests", flags: "-f --file --filename --config-file" }],
    example: ["istioctl install -f mesh", "mesh#manifests"],
  },
  {
    program: "terraform tofu terragrunt",
    cwd: "-chdir -working-dir --working-dir --terragrunt-working-dir",
    reads: [
      { format: "terraform", otherwise: "." },
      { format: "file", flags: "-var-file --var-file -backend-config --backend-config" },
      { format: "file", under: "apply push", operands: true },
    ],
    example: [
      "terraform -chdir=infra apply -var-file live plan",
      "infra#terraform",
      "infra/live#file",
      "infra/plan#file",
    ],
  },
  {
    program: "pulumi cdk cdktf sam serverless sls fly flyctl wrangler",
    cwd: "-C --cwd",
    reads: [{ format: "deployment", under: "up update deploy destroy remove", otherwise: "." }],
    example: ["pulumi up -C infra", "infra#deployment"],
  },
  {
    program: "ansible-playbook",
    reads: [
      { format: "playbook", operands: true },
      { format: "file", flags: "-i --inventory --inventory-file" },
    ],
    example: ["ansible-playbook -i live site.yml -e @more", "site.yml#playbook", "live#file", "more#file"],
  },
  {
    program: "ansible",
    reads: [{ format: "file", flags: "-i --inventory --inventory-file" }],
    example: ["ansible web -i live -a reboot", "live#file"],
  },
  {
    program: "docker podman nerdctl finch",
    reads: [
      ...COMPOSE.map((read) => ({ ...read, under: "compose" })),
      { format: "compose", under: "stack", flags: "-c --compose-file" },
      { format: "file", under: "build bake", flags: "-f --file", otherwise: "Dockerfile" },
    ],
    example: ["docker compose down -v", ".#compose"],
  },
  {
    program: "docker-compose podman-compose",
    reads: COMPOSE,
    example: ["docker-compose -f live.yml down -v", "live.yml#compose"],
  },
  {
    program: "psql pgcli cockroach cqlsh trino presto usql beeline spark-sql sqlcmd snowsql sqlite3 duckdb",
    reads: [{ format: "sql", flags: "-f --file --filename -i -init" }],
    example: ["psql -qf wipe", "wipe#sql"],
  },
  {
    program: "clickhouse-client clickhouse",
    reads: [{ format: "sql", flags: "--queries-file" }],
    example: ["clickhouse-client --queries-file wipe", "wipe#sql"],
  },
  {
    program: "pg_restore pgloader mongosh mongo nomad packer",
    reads: [{ format: "file", operands: true, flags: "-f --file" }],
    example: ["pg_restore -d shop last.dump", "last.dump#file"],
  },
  {
    program: "redis-cli valkey-cli",
    reads: [{ format: "file", flags: "--eval" }],
    example: ["redis-cli --eval wipe.lua", "wipe.lua#file"],
  },
  {
    program:
      "prisma alembic flyway liquibase dbmate goose migrate knex sequelize sqlx diesel atlas drizzle-kit supabase",
    reads: [{ format: "migrations", flags: "--dir -dir --path -path --migrations-dir --source", otherwise: "." }],
    example: ["prisma migrate deploy", ".#migrations"],
  },
  {
    program: "curl wget gh glab",
    reads: [
      { format: "file", flags: "--upload-file -T --post-file --body-file --input" },
      { format: "value", flags: "-K --config" },
    ],
    example: ["curl -X POST -d @body -F part=@more https://api.example/x", "body#file", "more#file"],
  },
  {
    program: "rsync",
    reads: [{ format: "file", flags: "--files-from --include-from --exclude-from" }],
    example: ["rsync -a --delete --files-from=list . web:/srv", "list#file"],
  },
  {
    program: "crontab",
    reads: [{ format: "script", operands: true }],
    example: ["crontab jobs", "jobs#script"],
  },
  {
    program: "make gmake",
    cwd: "-C --directory",
    reads: [{ format: "makefile", flags: "-f --file --makefile", otherwise: "." }],
    example: ["make -C api deploy", "api#makefile"],
  },
  {
    program: "just task rake mage invoke fab",
    reads: [{ format: "tasks", flags: "-f --justfile --taskfile --rakefile", otherwise: "." }],
    example: ["just deploy", ".#tasks"],
  },
  {
    program: "npm pnpm yarn bun",
    cwd: "--prefix -C --dir --cwd",
    reads: [{ format: "scripts", runsCode: true, otherwise: "." }],
    example: ["npm run deploy", ".#scripts"],
  },
];
