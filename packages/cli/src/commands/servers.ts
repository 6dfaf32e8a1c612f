import { type Command, InvalidArgumentError } from "commander";
import { HoldpointError } from "#protocol";
import { loadCipher } from "../local/cipher.ts";
import { preparePlayground } from "../local/playground.ts";
import { runUntilStopped } from "../local/until-stopped.ts";
import type { Ready, UpOptions } from "../local/up.ts";
import { colours, print, table } from "../output.ts";
import { stateDir } from "../state-folder.ts";
import { describeStop } from "./policy/stops.ts";

const THINGS_TO_TRY = `

Try, in another terminal:
  npx holdpoint run -- ls            runs at once, in the sandbox
  npx holdpoint run -- rm -rf src    waits, and tells you how to approve it`;

export function addServerCommands(program: Command): void {
  program
    .command("up")
    .summary("start everything on this machine")
    .description("Start every service on loopback, with local NATS, Temporal and ClickHouse. Ctrl-C stops them.")
    .option("--policy <file>", "the policy file (default: the built-in policy)")
    .option("--workspace <dir>", "where agents' actions run (default: the current project)")
    .option("--port <n>", "the HTTP port; 0 picks free ports for all servers (default: 7420)", parsePort)
    .option("--playground", "use a small scratch workspace, to try things out")
    .hook("preAction", loadCipher)
    .action(({ playground, ...options }: UpOptions & { playground?: boolean }, command: Command) =>
      runUntilStopped(async (supervision) => {
        const scratch = playground === true && !options.workspace;
        const workspace = scratch ? await preparePlayground() : options.workspace;
        const ready = await (await import("../local/up.ts")).up({ ...options, workspace, scratch }, supervision);
        print(command, ready, () => renderReady(ready) + (scratch ? THINGS_TO_TRY : ""));
      }),
    );

  program
    .command("down")
    .summary("stop `up`, and let hooks decide without it")
    .description("Stop `up` if it is running. Hooks then decide in process, until it is started again.")
    .action(async (_options: unknown, command: Command) => {
      const stopped = await (await import("../local/running.ts")).releaseStateFolder(stateDir());
      const next =
        "Hooks now decide in process, without its policy, approvers and stops, until `holdpoint up` runs again.";
      print(command, { stopped }, () => `${stopped ? "Holdpoint has stopped." : "Holdpoint was not running."} ${next}`);
    });

  program
    .command("doctor")
    .summary("check what this machine supports")
    .description("Check what this machine supports. Exits 1 if something cannot work.")
    .action(async (_options: object, command: Command) => (await import("../doctor/doctor.ts")).doctor(command));

  program
    .command("demo")
    .summary("see the console at work, with scripted agents")
    .description("Start everything on scratch folders, with a few scripted agents. Ctrl-C stops it and removes them.")
    .option("--port <n>", "the HTTP port (default: any free one)", parsePort)
    .hook("preAction", loadCipher)
    .action(({ port = 0 }: { port?: number }, command: Command) =>
      runUntilStopped(async (supervision) => {
        const ready = await (await import("../demo/demo.ts")).demo(port, supervision);
        print(
          command,
          ready,
          () =>
            `${renderReady(ready)}\n\nScripted agents are waiting for you. Open the console's link. For another:\n  ${ready.program} login`,
        );
      }),
    );

  program
    .command("serve")
    .summary("run one service")
    .description("Run one replica of one service. The environment names its servers; else it joins a running `up`.")
    .argument("<name>", "classifier, policy, approvals, executor, audit, chat or gateway")
    .hook("preAction", loadCipher)
    .action((name: string, _options: unknown, command: Command) =>
      runUntilStopped(async (supervision) => {
        const { SERVICES } = await import("#bus");
        const service = SERVICES.find((known) => known === name);
        if (!service)
          throw new HoldpointError("invalid_request", `There is no service ${name}. Use ${SERVICES.join(", ")}.`);
        await (await import("../local/serve.ts")).serve(service, supervision);
        print(command, { status: "ready", service }, () => `The ${service} service is ready.`);
      }),
    );

  program
    .command("nats-config")
    .summary("print the settings for a NATS server of your own")
    .description("Print the lines that make your own NATS server accept the credentials that Holdpoint mints.")
    .option("--accounts <dir>", "where that server should keep account data", "./holdpoint-accounts")
    .action(async ({ accounts }: { accounts: string }, command: Command) => {
      const [{ natsAuthConfig }, { loadRootSecrets }] = await Promise.all([
        import("#bus"),
        import("../local/root-secrets.ts"),
      ]);
      const config = natsAuthConfig((await loadRootSecrets(stateDir())).nats, accounts);
      print(command, { config }, () => config);
    });
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Use a number from 0 to 65535.");
  return Number(text);
}

function renderReady(ready: Ready): string {
  const facts = table([
    ["Console", ready.consoleUrl ?? ready.httpUrl],
    ["NATS", ready.natsUrl],
    ["Temporal", ready.temporalAddress],
    ["Workspace", ready.workspace ?? "none: add --workspace DIR to let the executor run actions"],
    ["Policy", ready.policy ?? (process.env.HOLDPOINT_NATS_URL ? "the one in force" : "default")],
    ["State", ready.stateDir],
  ]);
  const isStopped = ready.stops.some(({ agent, group }) => agent === undefined && group === undefined);
  const standing = isStopped ? colours.red("Holdpoint is up, but stopped,") : colours.green("Holdpoint is ready");
  const heading = `${standing} at ${colours.bold(ready.httpUrl)}`;
  return [heading, ...facts.map((line) => `  ${line}`), ...ready.stops.map(describeStop)].join("\n");
}
