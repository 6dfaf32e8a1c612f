import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { BUILD, INSTALL, LOCAL, unlessPreview } from "../cloud/verbs.ts";
import { ADMINISTER, CHANGE, MIGRATE, QUERY, WIPE } from "./nodes.ts";
import { queueCommands } from "./queues.ts";
import { sqlClientCommands } from "./sql-clients.ts";
import { storeCommands } from "./stores.ts";

const RESET: CommandNode = {
  ...WIPE,
  why: "drops tables or undoes migrations, with the data in them",
  safer: "Write a new migration that goes forward.",
};

const migrationCommands: CommandSpec[] = [
  {
    program: "prisma",
    flags: { "--schema --config": "load", "--name -n": "text" },
    subcommands: {
      "generate format init": BUILD,
      validate: LOCAL,
      studio: ADMINISTER,
      migrate: {
        subcommands: {
          "status diff": QUERY,
          reset: RESET,
          dev: unlessPreview(MIGRATE, "--create-only", BUILD),
          "deploy resolve": MIGRATE,
        },
      },
      db: {
        subcommands: {
          pull: BUILD,
          push: { ...MIGRATE, when: [{ flag: "--force-reset --accept-data-loss", ...RESET }] },
          seed: CHANGE,
          execute: ADMINISTER,
        },
      },
    },
    examples: [
      ["prisma migrate status", "safe"],
      ["prisma migrate dev --create-only", "warning"],
      ["prisma db push --force-reset", "dangerous", "database.delete"],
    ],
  },
  {
    program: "alembic aerich yoyo",
    flags: { "-c --config": "load", "-n --name -x -m": "text" },
    subcommands: {
      "current history heads branches show check list": QUERY,
      "revision merge init new": BUILD,
      "upgrade stamp apply": unlessPreview(MIGRATE, "--sql", BUILD),
      "downgrade rollback": unlessPreview(RESET, "--sql", BUILD),
    },
    examples: [
      ["alembic revision --autogenerate -m a", "warning"],
      ["alembic downgrade -1", "dangerous", "database.delete"],
    ],
  },
  {
    program: "flyway",
    ...MIGRATE,
    longFlags: true,
    when: [
      { operand: "clean|undo", ...RESET },
      { maxOperands: 1, operand: "info|validate", effect: "database.read" },
    ],
    examples: [
      ["flyway -url=a info", "safe"],
      ["flyway info clean", "dangerous", "database.delete"],
    ],
  },
  {
    program: "liquibase",
    subcommands: {
      "execute-sql executeSql": ADMINISTER,
      "status history validate diff *-sql *SQL": QUERY,
      "drop-all dropAll rollback*": RESET,
      "*": MIGRATE,
    },
    examples: [
      ["liquibase update-sql", "safe"],
      ["liquibase drop-all", "dangerous", "database.delete"],
    ],
  },
  {
    program:
      "knex sequelize sequelize-cli typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm doctrine-migrations",
    flags: { "--env --name --url": "text", "-d --dataSource --knexfile --config": "load" },
    subcommands: {
      "*:status *:list *:show *:pending *:currentVersion schema:log": QUERY,
      "db:create schema:create": MIGRATE,
      "*:make *:generate *:create init": BUILD,
      "*:rollback *:down *:undo *:undo:all *:drop *:revert *:fresh": RESET,
      query: { operands: "sql" },
      "*:*": MIGRATE,
    },
    examples: [
      ["knex migrate:make a", "warning"],
      ["sequelize db:migrate:status", "safe"],
      ["typeorm schema:drop", "dangerous", "database.delete"],
    ],
  },
  {
    program: "drizzle-kit",
    flags: { "--config": "load" },
    subcommands: {
      "generate generate:* pull introspect up export": BUILD,
      check: LOCAL,
      "push push:* migrate": MIGRATE,
      drop: RESET,
      studio: ADMINISTER,
    },
    examples: [
      ["drizzle-kit generate", "warning"],
      ["drizzle-kit push", "dangerous"],
    ],
  },
  {
    program: "dbmate goose migrate sqlx diesel atlas sqitch phinx sql-migrate node-pg-migrate db-migrate hasura",
    longFlags: true,
    flags: { "-dir -path -source -database -database-url -url -u -env -e -ext": "text" },
    verbs: {
      "status version info list pending inspect validate lint log print-schema": QUERY,
      "new add generate prepare diff hash dump create": BUILD,
      "database db": { subcommands: { "drop reset": RESET, "*": MIGRATE } },
      "up up-* apply run migrate deploy force setup load": unlessPreview(MIGRATE, "-dry-run", QUERY),
      "down down-* drop reset redo revert rollback clean": RESET,
    },
    subcommands: {
      migrate: {
        ...MIGRATE,
        subcommands: { "status info validate lint": QUERY, "new add diff hash create": BUILD, "down revert": RESET },
      },
    },
    examples: [
      ["goose -dir m postgres a status", "safe"],
      ["sqlx migrate add a", "warning"],
      ["migrate -path m -database a down", "dangerous", "database.delete"],
      ["diesel database reset", "dangerous", "database.delete"],
    ],
  },
  {
    program: "dbt",
    flags: { "-t --target -s --select --profiles-dir": "text", "--project-dir": "cwd" },
    subcommands: {
      "ls list debug show source": QUERY,
      "compile parse docs test clean": { ...BUILD, when: [{ flag: "--store-failures", ...MIGRATE }] },
      deps: INSTALL,
      "run build seed snapshot clone retry": MIGRATE,
      "run-operation": ADMINISTER,
    },
    examples: [
      ["dbt compile", "warning"],
      ["dbt run --full-refresh", "dangerous"],
    ],
  },
];

export const databaseCommands: CommandSpec[] = [
  ...sqlClientCommands,
  ...storeCommands,
  ...queueCommands,
  ...migrationCommands,
];
