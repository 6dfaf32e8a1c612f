import type { Effect } from "#protocol";
import { effect, remoteWriteRisk } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { variable } from "../../scene.ts";
import { nameOf } from "../../spec/apply.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import {
  BUILD,
  DELETE,
  INSTALL,
  LOCAL,
  READ,
  SECRET,
  SESSION,
  SIGN_IN,
  type Table,
  unlessPreview,
  WRITE,
} from "../cloud/verbs.ts";
import { copyEffects, EXEC, kubernetesCommands } from "./kubernetes.ts";

/** Building, pulling and starting are everyday work, but only on this machine's own engine. */
function everydayEffects(call: Call): Effect[] {
  const { scene } = call;
  const isRemote =
    call.has("-H --host --context --remote") || ["DOCKER_HOST", "DOCKER_CONTEXT"].some((name) => variable(scene, name));
  const publishes =
    call.has("--push") || call.values("-o --output").some((output) => /registry|push=true/.test(output));
  const isOwn =
    !isRemote && !publishes && scene.elsewhere === undefined && (!scene.production || call.path.includes("build"));
  const why = publishes ? "publishes an image" : `changes images or containers with ${nameOf(call)}`;
  return [
    effect(scene, "infra.write", nameOf(call), why, { risk: isOwn ? "warning" : remoteWriteRisk(scene) }),
    ...call
      .values("-o --output")
      .flatMap((output) =>
        fileEffects(scene, "output", output.includes("=") ? (/dest=([^,]*)/.exec(output)?.[1] ?? "") : output),
      ),
  ];
}

/** A container can do to a mounted folder whatever it likes. */
function mountEffects(call: Call): Effect[] {
  const { scene } = call;
  const mounts = [
    ...call.values("-v --volume").map((mount) => ({ path: mount.split(":")[0] ?? "", mount })),
    ...call.values("--mount").map((mount) => ({ path: /(?:source|src)=([^,]*)/.exec(mount)?.[1] ?? "", mount })),
  ].filter(({ path }) => /^[./~\0]/.test(path));
  const escapes =
    call.has("--privileged --cap-add --device") ||
    call.values("--pid --userns").includes("host") ||
    mounts.some(({ path }) => path === "/" || path.endsWith(".sock"));
  return [
    ...mounts.flatMap(({ path, mount }) =>
      fileEffects(scene, /[:,](?:ro|readonly)\b/.test(mount) ? "read" : "edit", path),
    ),
    ...(escapes ? [effect(scene, "shell.sudo", nameOf(call), "gives a container root's power over this machine")] : []),
  ];
}

const EVERYDAY: CommandNode = { handler: everydayEffects };
const PROCESS_FLAGS = {
  "-e --env -u --user -w --workdir --index --detach-keys": "text",
  "--env-file": "load",
} as const;
const IN_CONTAINER: CommandNode = {
  ...EXEC,
  flags: PROCESS_FLAGS,
  when: [{ flag: "--privileged", effect: "shell.sudo" }],
};
const BUILD_IMAGE: CommandNode = {
  ...EVERYDAY,
  flags: { "-o --output -t --tag --build-arg --target --platform": "text", "-f --file": "load" },
  when: [{ operand: "(?:https?|git)://.*|git@.*", effect: "shell.opaque", why: "builds code that it downloads" }],
};
const RUN: CommandNode = {
  ...WRITE,
  why: "starts a container",
  flags: {
    ...PROCESS_FLAGS,
    "-v --volume --mount -p --publish --name --network --net --entrypoint --platform -m --memory --cpus --restart -l --label -h --hostname --add-host --cap-add --cap-drop --device --pid --ipc --userns --gpus --security-opt --tmpfs --shm-size --ulimit --pull --volumes-from --link":
      "text",
  },
  runs: { after: 1, elsewhere: true },
  handler: mountEffects,
};
const LOSES_DATA: CommandNode = { ...DELETE, why: "deletes volumes, and the data in them" };

const compose: CommandNode = {
  flags: {
    "-f --file --env-file": "load",
    "-p --project-name --profile --project-directory --progress --ansi": "text",
  },
  subcommands: {
    "ps ls images top port events stats version volumes wait": READ,
    logs: { ...READ, flags: { "-f": "switch" } },
    "config convert": LOCAL,
    build: BUILD_IMAGE,
    up: {
      ...EVERYDAY,
      when: [
        { operand: ".*=0", effect: "infra.write" },
        { flag: "-V --renew-anon-volumes", ...LOSES_DATA },
      ],
    },
    "pull start create unpause watch": EVERYDAY,
    "down rm": unlessPreview(
      { ...DELETE, flags: { "-f": "switch" }, when: [{ flag: "-v --volumes", ...LOSES_DATA }] },
      "--dry-run",
    ),
    "restart stop pause kill push scale publish": WRITE,
    exec: IN_CONTAINER,
    run: {
      ...RUN,
      risk: "warning",
      when: [
        { flag: "--entrypoint", effect: "infra.write" },
        { maxOperands: 1, effect: "infra.write" },
      ],
    },
    cp: { handler: copyEffects },
  },
};

const ACTIONS: Table = {
  "ls list ps images inspect history top stats port diff events info df du search wait services exists version show tree":
    READ,
  logs: { ...READ, flags: { "-f": "switch" } },
  "build bake bud": BUILD_IMAGE,
  "pull tag": EVERYDAY,
  "save export": { ...READ, flags: { "-o --output": "write" } },
  run: RUN,
  exec: IN_CONTAINER,
  cp: { handler: copyEffects },
  attach: SESSION,
  "create start stop restart kill pause unpause rename update commit push load import connect disconnect scale deploy rollback init join promote demote":
    WRITE,
  "rm rmi remove prune reset leave": DELETE,
  "join-token unlock-key": SECRET,
  "login logout use": SIGN_IN,
};

export const containerCommands: CommandSpec[] = [
  ...kubernetesCommands,
  {
    program: "docker podman nerdctl finch buildah crictl",
    flags: { "-H --host": "host", "--context --config --log-level --format --filter --namespace": "text" },
    subcommands: {
      ...ACTIONS,
      compose,
      "container image network system builder service stack node swarm manifest context config pod machine": {
        subcommands: ACTIONS,
      },
      secret: {
        subcommands: { ...ACTIONS, inspect: { ...READ, when: [{ flag: "--showsecret", effect: "secret.read" }] } },
      },
      volume: { subcommands: { ...ACTIONS, "rm remove prune": LOSES_DATA } },
      buildx: { subcommands: { ...ACTIONS, imagetools: { subcommands: ACTIONS } } },
      plugin: { subcommands: { "ls inspect": READ, "*": INSTALL } },
      "pods scout sbom inspectp inspecti imagefsinfo": READ,
    },
    examples: [
      ["docker container ls -a", "safe"],
      ["docker build -t app .", "warning"],
      ["docker buildx build --push -t app .", "dangerous", "infra.write"],
      ["docker compose up -d", "warning"],
      ["docker -H ssh://web compose up -d", "dangerous"],
      ["docker compose -f compose.prod.yml up", "dangerous"],
      ["docker compose down -v", "dangerous", "infra.delete"],
      ["docker exec -u root -it db ls /", "warning"],
      ["docker exec db psql -c 'TRUNCATE t'", "dangerous", "database.delete"],
      ["docker run --rm -v /:/host alpine true", "dangerous", "shell.sudo"],
      ["podman volume prune -f", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "docker-compose podman-compose",
    ...compose,
    examples: [
      ["docker-compose logs -f web", "safe"],
      ["docker-compose rm -fv", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "skopeo crane oras regctl cosign",
    subcommands: {
      "inspect list-tags ls digest manifest config catalog verify tree discover": READ,
      "copy cp sync push tag sign attest attach": WRITE,
      "delete clean": DELETE,
      "login logout": SIGN_IN,
    },
    examples: [
      ["skopeo inspect docker://a", "safe"],
      ["crane delete a:1", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "trivy grype syft dive dockle",
    ...BUILD,
    network: true,
    subcommands: { attest: WRITE },
    examples: [["trivy image app", "warning"]],
  },
];
