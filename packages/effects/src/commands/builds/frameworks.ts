// Application frameworks, whose one command both generates code and drops databases.
import { baseName } from "../../files/paths.ts";
import { withSettings } from "../../shell/environment.ts";
import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { applicationTaskEffects, taskEffects } from "../../tasks/index.ts";
import {
  addsDependency,
  builds,
  changesDatabase,
  erasesDatabase,
  formats,
  installs,
  prints,
  publishes,
  restores,
  runsTasks,
  unseenCode,
} from "../shared.ts";

const runsApplicationTask: CommandNode = {
  handler: ({ scene, operands, args }) =>
    operands.slice(0, 1).flatMap((name) => applicationTaskEffects(scene, name, args.slice(args.indexOf(name) + 1))),
};

export const frameworkCommands: CommandSpec[] = [
  {
    program: "rails rake",
    flags: { "-e --environment -g --grep -c --controller": "text" },
    handler: ({ scene, operands }) => {
      const { scene: inner, effects, argv } = withSettings(scene, operands);
      return [
        ...effects,
        ...(argv.length > 0 ? argv : ["default"]).flatMap((name) => applicationTaskEffects(inner, name)),
      ];
    },
    when: [{ flag: "-T --tasks", ...prints, handler: undefined }],
    subcommands: {
      "routes about stats notes db:migrate:status db:version": { ...prints, operands: "task" },
      "generate g new server s": builds,
      "test t": { ...builds, operands: "task" },
      "runner r console c dbconsole db": unseenCode,
      "db:drop* db:reset db:purge db:schema:load db:structure:load db:truncate_all db:seed:replant db:migrate:reset":
        erasesDatabase,
      "credentials:* secrets:*": "secret.read",
      install: installs,
    },
    examples: [
      ["bin/rails g model User", "warning"],
      ["rake test db:drop", "dangerous"],
      ["rake billing:close_month", "dangerous"],
      ["rake assets:precompile RAILS_ENV=production", "warning"],
      ["rails db:migrate:status", "safe"],
    ],
  },
  {
    program: "manage.py django-admin",
    flags: { "--settings": "text" },
    ...runsApplicationTask,
    subcommands: {
      "showmigrations sqlmigrate sqlflush inspectdb": "database.read",
      "test check makemigrations runserver collectstatic makemessages compilemessages startapp startproject squashmigrations findstatic runserver_plus":
        builds,
      migrate: { ...changesDatabase, when: [{ flag: "--plan --check", effect: "database.read" }] },
      "flush reset_db reset_schema clearsessions": erasesDatabase,
      "loaddata createsuperuser changepassword": "database.write",
      "shell shell_plus dbshell": unseenCode,
      "diffsettings print_settings": "secret.read",
      dumpdata: { effect: "database.read", flags: { "-o --output": "write" } },
    },
    examples: [
      ["python manage.py test app", "warning"],
      ["python manage.py flush --noinput", "dangerous", "database.delete"],
    ],
  },
  {
    program: "artisan console symfony flask",
    flags: { "--env --app": "text" },
    ...runsApplicationTask,
    subcommands: {
      "list about routes route:list migrate:status debug:router debug:container": prints,
      "make:* cache:clear config:clear config:cache view:* route:* optimize* test serve run": builds,
      "migrate:fresh migrate:refresh migrate:reset db:wipe": erasesDatabase,
      "tinker shell dbal:run-sql doctrine:query:*": unseenCode,
      "config:show env:decrypt secrets:* debug:dotenv": "secret.read",
      "down up key:generate queue:* doctrine:fixtures:load": "infra.write",
      db: {
        ...unseenCode,
        subcommands: {
          "current history heads show check": "database.read",
          "migrate revision init": builds,
          "*": changesDatabase,
        },
      },
    },
    examples: [
      ["php artisan make:model A", "warning"],
      ["php artisan migrate:fresh", "dangerous"],
      ["flask db downgrade", "dangerous"],
    ],
  },
  {
    program: "mix rebar3",
    ...runsTasks,
    operands: ["task", "text"],
    subcommands: {
      "deps deps.tree hex.outdated hex.info help phx.routes ecto.migrations": prints,
      "deps.get": restores,
      "deps.update archive.install escript.install": addsDependency,
      "release ecto.gen.* phx.gen.*": builds,
      format: formats,
      "hex.publish hex.retire": publishes,
      "eval do": unseenCode,
      run: { operands: "script", when: [{ flag: "-e", ...unseenCode }] },
    },
    examples: [
      ["mix test", "warning"],
      ["mix ecto.reset", "dangerous"],
    ],
  },
  {
    program: "dotnet",
    flags: { "--project -p -c --configuration -s --startup-project --context": "text", "-o --output": "output" },
    subcommands: {
      list: prints,
      "build test clean pack publish format new watch sln msbuild csharpier vstest stryker": {
        ...builds,
        when: [{ operand: "/(?:p:.*(?:Publish|Deploy)\\w*=|t:.*Deploy).*", ...publishes }],
      },
      "run *.dll": {
        handler: (call) =>
          taskEffects(
            call.scene,
            baseName(call.value("--project") ?? call.path[0] ?? ""),
            call.args.slice(call.args.indexOf("--") + 1),
          ),
      },
      restore: restores,
      "add remove": addsDependency,
      "tool workload": { subcommands: { list: prints, restore: restores, "*": installs } },
      nuget: { subcommands: { list: prints, "*": publishes } },
      "user-secrets": "secret.read",
      ef: {
        subcommands: {
          migrations: {
            subcommands: {
              "add script list bundle has-pending-model-changes": builds,
              remove: { ...builds, when: [{ flag: "-f --force", ...changesDatabase }] },
            },
          },
          dbcontext: builds,
          database: { subcommands: { drop: erasesDatabase, update: changesDatabase } },
        },
      },
    },
    examples: [
      ["dotnet --info", "safe"],
      ["dotnet ef migrations add A", "warning"],
      ["dotnet ef database drop -f", "dangerous"],
    ],
  },
  {
    program: "flutter dart",
    subcommands: {
      "doctor devices logs": prints,
      "test analyze build clean compile create fix gen-l10n doc drive": builds,
      "run *.dart": {
        ...builds,
        handler: ({ scene, path, operands }) => taskEffects(scene, baseName(operands[0] ?? path[0] ?? "")),
      },
      format: formats,
      upgrade: installs,
      pub: {
        subcommands: { get: restores, "deps outdated": prints, run: builds, publish: publishes, "*": addsDependency },
      },
    },
    examples: [
      ["flutter test", "warning"],
      ["dart pub publish", "dangerous"],
    ],
  },
  {
    program: `next nuxt nuxi vite astro ng nest remix react-router react-scripts vue-cli-service svelte-kit gatsby docusaurus storybook
      expo react-native tauri electron-builder hugo jekyll mkdocs mdbook zola eleventy vitepress quarto wasm-pack maturin trunk`,
    ...builds,
    flags: { "-c --config --mode --configuration -p --port --base-href --environment": "text", "--publish": "task" },
    subcommands: {
      "deploy gh-deploy publish upload submit beta pilot deliver supply match": {
        effect: "infra.write",
        why: "deploys or publishes",
      },
      "add update upgrade install": addsDependency,
      info: prints,
      config: { ...builds, when: [{ flag: "-g --global", effect: "shell.system" }] },
      "build generate g new": builds,
    },
    operands: ["task", "text"],
    examples: [
      ["next build", "warning"],
      ["mkdocs gh-deploy", "dangerous"],
    ],
  },
];
