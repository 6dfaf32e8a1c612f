import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { isSecretPath } from "../../files/knowledge.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import { isKnown } from "../../text.ts";
import { DELETE, LOCAL, READ, SECRET, SIGN_IN, unlessPreview, WRITE } from "./verbs.ts";

const DRY_RUN = "--dryrun --dry-run";
const isRemote = (path: string): boolean => /^[\w-]*:/.test(path) || !isKnown(path);

function transferEffects(call: Call): Effect[] {
  const { scene, operands } = call;
  const [sources, destination = ""] = [operands.slice(0, -1), operands.at(-1)];
  if (call.has(DRY_RUN)) return [effect(scene, "infra.read", destination, "shows what it would copy")];
  const verb = call.path.at(-1) ?? "";
  const moves = /^m(?:v|ove)/.test(verb);
  const mirrors =
    call.has("--delete -d --delete-removed --delete-unmatched-destination-objects") ||
    (call.program === "rclone" && verb === "sync");
  const uploads = isRemote(destination);
  const taken = sources.flatMap((source) => {
    if (!isRemote(source))
      return [
        ...fileEffects(scene, uploads ? "send" : "read", source),
        ...(moves ? fileEffects(scene, "delete-tree", source) : []),
      ];
    const kind = moves ? "infra.delete" : isSecretPath(`/${source}`) ? "secret.read" : "infra.read";
    return [effect(scene, kind, source, `${moves ? "moves" : "downloads"} ${source}`, { network: true })];
  });
  if (!uploads)
    return destination === "-"
      ? taken
      : [...taken, ...fileEffects(scene, mirrors ? "delete-tree" : "edit", destination)];
  const why = mirrors ? `deletes whatever in ${destination} the source lacks` : `uploads to ${destination}`;
  return [...taken, effect(scene, mirrors ? "infra.delete" : "infra.write", destination, why)];
}

/** Copies between local paths and buckets, in either direction. */
export const TRANSFER: CommandNode = { handler: transferEffects };
/** The name of an object or key that is likely to hold secrets. */
export const SECRET_OBJECT = ".*(?:\\.env|\\.pem|\\.tfstate|secret|credential|password|token|id_rsa).*";
export const SHOW_OBJECT: CommandNode = {
  ...READ,
  when: [{ operand: SECRET_OBJECT, effect: "secret.read" }],
};

export const bucketCommands: CommandSpec[] = [
  {
    program: "gsutil",
    actsOn: "cloudProfile",
    flags: { "-h -o -u -i -x -z": "text" },
    subcommands: {
      "ls du stat hash": READ,
      cat: SHOW_OBJECT,
      "cp mv": TRANSFER,
      rsync: { ...TRANSFER, when: [{ flag: "-n", effect: "infra.read", handler: undefined }] },
      "rm rb": DELETE,
      "mb setmeta compose rewrite": WRITE,
      "signurl hmac": SECRET,
      "acl defacl iam cors lifecycle versioning label logging web retention pap ubla notification": {
        subcommands: { "get list": READ, "*": WRITE },
      },
    },
    examples: [
      ["gsutil ls -l gs://a", "safe"],
      ["gsutil -m rsync -d -r . gs://a", "dangerous", "infra.delete"],
      ["gsutil iam ch allUsers:objectViewer gs://a", "dangerous"],
    ],
  },
  {
    program: "rclone",
    flags: {
      "--config": "load",
      "--include --exclude --filter --transfers --checkers --bwlimit --max-age --min-age --log-level": "text",
    },
    subcommands: {
      "ls lsd lsl lsf lsjson size tree about check md5sum sha1sum listremotes": READ,
      cat: SHOW_OBJECT,
      "copy copyto move moveto sync": TRANSFER,
      "delete deletefile purge rmdir rmdirs cleanup dedupe bisync": unlessPreview(DELETE, "--dry-run -n"),
      "mkdir touch link rcat mount serve": WRITE,
      config: { ...SIGN_IN, subcommands: { "show dump": SECRET, "file paths redacted": LOCAL } },
    },
    examples: [
      ["rclone lsd r:", "safe"],
      ["rclone sync . r:a", "dangerous", "infra.delete"],
      ["rclone sync . r:a --dry-run", "safe"],
    ],
  },
  {
    program: "s3cmd s5cmd azcopy",
    flags: { "-c --config": "load", "--endpoint-url": "host", "--exclude --include --profile": "text" },
    subcommands: {
      "ls la du info list": READ,
      cat: SHOW_OBJECT,
      "cp copy mv sync put get": TRANSFER,
      "rm remove del rb expire": DELETE,
      "mb make setacl setpolicy": WRITE,
    },
    examples: [
      ["s3cmd ls s3://a", "safe"],
      ["s3cmd put .env s3://a", "dangerous", "secret.send"],
    ],
  },
  {
    program: "mc mcli",
    subcommands: {
      "ls du stat tree diff ping ready": READ,
      "cat head": SHOW_OBJECT,
      "rm rb": DELETE,
      "cp mv mirror mb pipe anonymous share": WRITE,
      admin: { subcommands: { info: READ, "*": WRITE } },
    },
    examples: [
      ["mc ls store/a", "safe"],
      ["mc rb --force store/a", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "restic borg kopia",
    flags: { "-r --repo": "target", "-p --password-file": "load" },
    subcommands: {
      "snapshots ls list stats info find diff": READ,
      check: { ...READ, when: [{ flag: "--repair", effect: "infra.write" }] },
      "forget prune delete compact": unlessPreview(DELETE, "--dry-run -n"),
      "backup create init restore extract unlock": WRITE,
      "dump key": SECRET,
    },
    examples: [
      ["restic -r /b snapshots", "safe"],
      ["restic forget --keep-last 1 --prune", "dangerous", "infra.delete"],
    ],
  },
];
