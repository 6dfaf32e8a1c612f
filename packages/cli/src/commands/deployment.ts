import { resolve } from "node:path";
import { Argument, type Command } from "commander";
import { print } from "../output.ts";
import { stateDir } from "../state-folder.ts";

const AFTER_STEP = {
  add: "New keys are ready, and not yet in use.",
  use: "The new keys will sign, encrypt and connect.",
  retire: "The old permit keys, vote keys and services' NATS credentials will be refused.",
};
type Step = keyof typeof AFTER_STEP;

export function addDeploymentCommands(program: Command): void {
  const setup = program.command("setup").description("prepare a deployment in which each service runs by itself");

  setup
    .command("secrets")
    .description("make the secrets if there are none, and write each service's and server's share of them")
    .argument("<dir>", "gets one folder for each")
    .action(async (dir: string, _options: unknown, command: Command) => {
      const folder = resolve(dir);
      await (await import("../local/shares.ts")).writeShares(stateDir(), folder);
      print(command, { shares: folder, stateDir: stateDir() }, () => `Wrote ${folder}. Back up ${stateDir()}.`);
    });

  setup
    .command("streams")
    .description("create the streams on HOLDPOINT_NATS_URL, or bring them up to date")
    .action(async (_options: unknown, command: Command) => {
      const [{ prepareStreams }, { createLog }] = await Promise.all([
        import("../local/host.ts"),
        import("../local/log.ts"),
      ]);
      await prepareStreams({ env: process.env, stateDir: stateDir(), log: createLog(process.env) });
      print(command, { status: "ready" }, () => "The streams are ready.");
    });

  setup
    .command("keys")
    .description("take one step in rotating the keys")
    .addArgument(new Argument("<step>", "in this order").choices(Object.keys(AFTER_STEP)))
    .action(async (step: Step, _options: unknown, command: Command) => {
      const [{ ROTATION_STEPS }, { changeRootSecrets }] = await Promise.all([
        import("#bus"),
        import("../local/root-secrets.ts"),
      ]);
      await changeRootSecrets(stateDir(), ROTATION_STEPS[step]);
      print(command, { step }, () => `${AFTER_STEP[step]} Now write the shares again, and restart every service.`);
    });
}
