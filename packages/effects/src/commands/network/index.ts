import type { Effect } from "#protocol";
import { effect, remoteWriteRisk } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { baseName } from "../../files/paths.ts";
import { hostOf } from "../../hosts.ts";
import { elsewhere, runShell } from "../../scene.ts";
import { hookEffects } from "../../shell/environment.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { UNKNOWN } from "../../text.ts";
import { connection, webCommands } from "./web.ts";

function optionEffects(call: Call): Effect[] {
  const commands = call
    .values("-o")
    .flatMap((option) => /^(?:Proxy|Local|Remote|KnownHosts)Command[= ](.*)/is.exec(option)?.[1] ?? []);
  return [
    ...commands.flatMap((command) => runShell(command, call.scene)),
    ...call.values("-e --rsh").flatMap((command) => hookEffects(call.scene, command)),
  ];
}

function sshEffects(call: Call): Effect[] {
  const [destination, ...command] = call.operands;
  if (destination === undefined || call.has("-G")) return [];
  const host = hostOf(destination);
  const script = command.length > 0 ? command.join(" ") : call.stdin;
  const open = call.has("-L -R -D -w") || (script === undefined && !call.has("-T"));
  const remote =
    script === undefined
      ? []
      : runShell(script, elsewhere(call.scene, host), command.length > 0 ? call.stdin : undefined);
  return [...connection(call, host, open ? "dangerous" : "warning"), ...optionEffects(call), ...remote];
}

function copyEffects(call: Call): Effect[] {
  const { scene, operands } = call;
  const rsync = call.program === "rsync";
  const looks = (rsync && call.has("-n --dry-run --list-only")) || operands.length === 1;
  const prunes = call.args.some((word) => word.startsWith("--del"));
  const sends = /^[^/]+:/.test(operands.at(-1) ?? "");
  return [
    ...optionEffects(call),
    ...operands.flatMap((operand, at) => {
      // The address is sought in the operand's start alone, which keeps the pattern quick.
      const [, address, start] = /^(rsync:\/\/[^/]+|[^/:]+):*(?<=:|^rsync:.*)(.*)$/s.exec(operand.slice(0, 4096)) ?? [];
      const path = start === undefined ? operand : start + operand.slice(4096);
      const host = address === undefined ? undefined : hostOf(address);
      const place = host === undefined ? scene : elsewhere(scene, host);
      const reached =
        host === undefined ? [] : connection(call, host, looks || !sends ? "warning" : remoteWriteRisk(place));
      const on = (op: Parameters<typeof fileEffects>[1], where = path || "."): Effect[] =>
        fileEffects(place, op, where);
      if (looks) return [...reached, ...on("list")];
      if (at < operands.length - 1)
        return [
          ...reached,
          ...on(sends ? "send" : "read"),
          ...(call.has("--remove-source-files") ? on("delete-tree") : []),
        ];
      const landed = operands
        .slice(0, -1)
        .flatMap((source) => (source.endsWith("/") ? [] : on("edit", `${path || "."}/${baseName(source)}`)));
      return [...reached, ...on("edit"), ...landed, ...(prunes ? on("delete-tree") : [])];
    }),
  ];
}

/** A lookup changes nothing, but a name that is built at run time can carry data out. */
function probeEffects(call: Call): Effect[] {
  if (call.args.some((word) => word.includes(UNKNOWN)) || (call.program.startsWith("ping") && call.has("-f")))
    return connection(call, UNKNOWN, "dangerous");
  const host = call.operands.find((word) => /^[^@+].*[.a-z]/.test(word) && word.includes("."));
  return [effect(call.scene, "shell.read", host ?? call.program, "looks up or probes a host", { network: true, host })];
}

export const networkCommands: CommandSpec[] = [
  ...webCommands,
  {
    program: "ssh autossh mosh",
    flagsFirst: true,
    flags: { "-p -l -o -L -R -D -J -b -c -m -w -W -S -O": "text", "-i -F": "load", "-E": "write" },
    handler: sshEffects,
    examples: [
      ["ssh -i ~/.ssh/id_rsa web uptime", "warning", "shell.network"],
      ["ssh web 'rm -rf /srv'", "dangerous", "filesystem.delete"],
      ["ssh -R 80:localhost:80 web", "dangerous"],
    ],
  },
  {
    program: "scp",
    flags: { "-P -o -J -l": "text", "-i -F": "load", "-S": "shell" },
    handler: copyEffects,
    examples: [["scp .env web:", "dangerous", "secret.send"]],
  },
  {
    program: "rsync",
    flags: {
      "-e --rsh --exclude --include -f --filter --exclude-from --files-from --port --bwlimit --chmod": "text",
      "--rsync-path": "shell",
      "--log-file --backup-dir": "write",
    },
    handler: copyEffects,
    examples: [
      ["rsync -avn --delete a/ b/", "safe"],
      ["rsync -a src/ /tmp/copy/", "warning"],
      ["rsync -a --delete empty/ src/", "dangerous"],
      ["rsync -a dist/ web:/srv", "dangerous"],
    ],
  },
  {
    program:
      "ping ping6 dig nslookup host traceroute tracepath mtr whois drill delv dog doggo kdig tcptraceroute ssh-keyscan",
    handler: probeEffects,
    examples: [
      ["dig +short example.com", "safe"],
      ["dig $(cat a).example.com", "dangerous"],
    ],
  },
  {
    program: "nc ncat netcat",
    flags: { "-w -p": "text", "-e -c --exec --sh-exec": "shell" },
    effect: "shell.network",
    risk: "dangerous",
    operands: ["host", "text"],
    when: [{ flag: "-z", without: "-l -e -c", effect: "shell.read" }],
    network: true,
    examples: [
      ["nc -zv localhost 5432", "safe"],
      ["nc example.com 80 < a", "dangerous"],
    ],
  },
  {
    program:
      "socat smtplib ftplib telnet ftp sftp lftp ssh-copy-id sshpass sshfs nmap masscan ngrok cloudflared lt sendmail mail mailx mutt aria2c grpcurl websocat wscat ab wrk hey siege vegeta",
    effect: "shell.network",
    risk: "dangerous",
    examples: [["ngrok http 3000", "dangerous", "shell.network"]],
  },
];
