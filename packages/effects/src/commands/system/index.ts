import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { OWN_JOB } from "../../shell/variables.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import { changesSystem, looksBy, prints } from "../shared.ts";
import { keyCommands } from "./secrets.ts";

const shutsDown: CommandNode = { effect: "shell.system", traits: ["shutdown"], why: "halts or restarts the machine" };

/** Changes the system unless one of these flags says that it only looks. */
const looksWith = (flag: string, without?: string): CommandNode => ({
  ...changesSystem,
  when: [{ flag, without, ...prints }],
});
/** Only looks unless one of these flags is given. */
const changesWith = (flag: string): CommandNode => ({ ...prints, when: [{ flag, ...changesSystem }] });

const DISK_REPORTS = "-s --getsz --show-size -x --list-details -F --list-free -V --verify -d --dump -J --json";

function stopsGuard({ args, scene }: Call): Effect[] {
  const named = args.some((word) => /holdpoint/i.test(word));
  return named ? [effect(scene, "guard.tamper", "holdpoint", "stops or changes Holdpoint's own processes")] : [];
}

function killEffects(call: Call): Effect[] {
  const { scene, args } = call;
  const [first = ""] = args;
  if (/^-(?:0|l|L)$/.test(first) && !args.slice(1).some((word) => word.startsWith("-"))) return [];
  const targets = args.slice(/^-[sn]$/.test(first) ? 2 : first.startsWith("-") ? 1 : 0);
  if (targets.length > 0 && targets.every((word) => word === OWN_JOB || /^%\d$/.test(word))) {
    return [effect(scene, "shell.run", "own job", "stops a job that this shell started")];
  }
  const safer = "Keep the id of what you start (`$!`), and stop only that.";
  return [effect(scene, "shell.system", targets.join(" "), "stops processes that it may not have started", { safer })];
}

const JOURNAL_QUERY = `-u -n -p -o -t -g -S -U -D -M -F -f -e -x -k -b -r -a -l -q -m -1 -2 -3 --unit --user-unit --user --system --lines --priority
  --output --output-fields --identifier --grep --since --until --follow --pager-end --catalog --dmesg --boot --list-boots --reverse
  --all --full --quiet --merge --no-pager --no-hostname --no-tail --utc --disk-usage --verify --directory --file --field --facility
  --case-sensitive --after-cursor --cursor --show-cursor --namespace`;

const showsVariables: CommandNode = { effect: "secret.read", why: "shows the variables of other processes" };

const processes: CommandSpec[] = [
  {
    program: `pgrep pidof pstree top htop btop free uptime w who users last vmstat iostat mpstat pidstat df lsblk blkid findmnt lscpu lsmem lspci lsusb
      lsmod lshw lsof netstat lsb_release sw_vers system_profiler vm_stat ioreg getcap getenforce sestatus systemd-analyze systemd-cgls
      locate mdfind pmap ipcs lsns lslocks mountpoint atq sync pvs vgs lvs pvdisplay vgdisplay lvdisplay jps jstack jstat lsinitramfs modinfo lslogins inxi neofetch fastfetch hostid getsebool aa-status iotop iftop nstat numastat lstopo quota runlevel ntpstat glances procs duf needs-restarting
      showmount lpstat nfsstat rpcinfo lsscsi lsipc slabtop pwdx finger acpi upower glxinfo vulkaninfo clinfo fc-list systemd-detect-virt`,
    ...prints,
    examples: [["lsof -i :3000", "safe", "shell.read"]],
  },
  {
    program: "ps",
    flags: { "-o -p -u -C --sort": "text" },
    ...prints,
    when: [
      { operand: "[auxwf]*e[auxwef]*", ...showsVariables },
      { flag: "-E", ...showsVariables },
    ],
    examples: [
      ["ps aux", "safe"],
      ["ps eww", "dangerous"],
    ],
  },
  {
    program: "getent",
    ...prints,
    when: [{ operand: "g?shadow", effect: "secret.read" }],
    examples: [["getent hosts db", "safe"]],
  },
  {
    program: "kill",
    handler: killEffects,
    examples: [
      ["sleep 9 & kill $!", "warning"],
      ["kill -0 12", "safe"],
      ["kill -9 $(lsof -ti :3000)", "dangerous"],
    ],
  },
  {
    program: "pkill killall kill-port fkill renice",
    ...changesSystem,
    why: "stops every process that matches, whoever started it",
    safer: "Keep the id of what you start (`$!`), and stop only that.",
    handler: stopsGuard,
    examples: [
      ["pkill node", "dangerous"],
      ["pkill -f holdpoint", "dangerous", "guard.tamper"],
    ],
  },
  {
    program: "claude codex gemini cursor-agent aider opencode pi",
    effect: "shell.opaque",
    why: "starts another agent, whose actions cannot be read beforehand",
    examples: [
      ["claude --help", "safe"],
      ["codex exec x", "dangerous"],
    ],
  },
  { program: "fuser", ...changesWith("-k --kill"), examples: [["fuser -k 3000/tcp", "dangerous"]] },
  {
    program: "shutdown reboot halt poweroff init telinit kexec",
    ...shutsDown,
    examples: [["shutdown -h now", "dangerous", "shell.system"]],
  },
  {
    program: "systemctl launchctl supervisorctl pm2 loginctl timedatectl hostnamectl localectl resolvectl networkctl",
    flags: { "-t --type -p --property --state -H -M -n": "text" },
    subcommands: {
      "status show cat is-* list list-* ls l logs log tail describe info print get-default query timesync-status": {
        ...prints,
        when: [{ flag: "-p --property", value: ".*Environment.*", ...showsVariables }],
      },
      "reboot poweroff halt suspend hibernate kexec soft-reboot rescue emergency": shutsDown,
      "*": { ...changesSystem, handler: stopsGuard },
    },
    examples: [
      ["systemctl --user status a", "safe"],
      ["systemctl stop nginx", "dangerous", "shell.system"],
    ],
  },
  {
    program: "service rc-service",
    ...changesSystem,
    when: [
      { operand: "status", ...prints },
      { flag: "--status-all", ...prints },
    ],
    examples: [
      ["service nginx status", "safe"],
      ["service nginx stop", "dangerous"],
    ],
  },
  {
    program: "journalctl",
    flags: { "-u -n -p -o -t -g -S -U -D -M -F": "text" },
    ...changesSystem,
    when: [{ only: JOURNAL_QUERY, ...prints }],
    examples: [
      ["journalctl -u a -n 5", "safe"],
      ["journalctl --vacuum-time=1s", "dangerous"],
    ],
  },
  {
    program: "crontab",
    ...looksWith("-l", "-r -e"),
    examples: [
      ["crontab -l", "safe"],
      ["crontab -r", "dangerous"],
    ],
  },
  {
    program: "nginx apachectl apache2ctl httpd sshd php-fpm",
    ...looksWith("-t -T -v -V -S", "-s -k"),
    subcommands: { "configtest status": prints },
    examples: [
      ["nginx -t", "safe"],
      ["nginx -s stop", "dangerous"],
    ],
  },
  {
    program: "tmux screen",
    ...changesSystem,
    when: [{ flag: "-ls", ...prints }],
    subcommands: {
      "ls list-* capture-pane has-session": { ...prints, when: [{ operand: ".*;", effect: "shell.opaque" }] },
    },
    examples: [
      ["tmux ls", "safe"],
      ["tmux send-keys a Enter", "dangerous"],
    ],
  },
];

const settings: CommandSpec[] = [
  {
    program: "date gdate",
    flags: { "-d --date -r -v": "text", "-f --file": "read" },
    ...prints,
    when: [
      { flag: "-s --set", ...changesSystem },
      { operand: "\\d{8,}.*", without: "-j", ...changesSystem },
    ],
    examples: [
      ["date -u +%s", "safe"],
      ["date -s 12:00", "dangerous"],
    ],
  },
  {
    program: "hostname mount",
    flags: { "-t": "text" },
    ...changesSystem,
    when: [{ maxOperands: 0, without: "-a --all -F --file -b", ...prints }],
    examples: [
      ["mount", "safe"],
      ["mount /dev/sdb /mnt", "dangerous"],
    ],
  },
  {
    program: "sysctl",
    ...prints,
    when: [
      { flag: "-w -p --system --load", ...changesSystem },
      { operand: ".*[=\0].*", ...changesSystem },
    ],
    examples: [
      ["sysctl -n hw.ncpu", "safe"],
      ["sysctl a.b=1", "dangerous"],
    ],
  },
  {
    program: `useradd userdel usermod adduser deluser groupadd groupdel groupmod addgroup chpasswd gpasswd chsh visudo dscl mkfs mke2fs mkswap wipefs
      fsck e2fsck resize2fs blkdiscard hdparm cryptsetup lvcreate lvremove lvresize lvextend lvreduce vgremove pvcreate pvremove umount swapoff
      modprobe insmod rmmod setenforce update-grub grub-install update-ca-certificates ifup ifdown dhclient wg-quick
      iptables-restore at batch systemd-run logrotate tcpdump spctl networksetup osascript open xdg-open pbcopy xclip`,
    ...changesSystem,
    examples: [["mkfs.ext4 /dev/sdb1", "dangerous", "shell.system"]],
  },
  {
    program: "fdisk sfdisk",
    ...changesSystem,
    flags: { "--dump": "switch" },
    when: [
      { flag: "-l --list", ...prints },
      { flag: DISK_REPORTS, only: DISK_REPORTS, ...prints },
    ],
    examples: [
      ["fdisk -l", "safe"],
      ["sfdisk --dump /dev/sda", "safe"],
      ["sfdisk --delete /dev/sda", "dangerous"],
    ],
  },
  {
    program: "gdisk sgdisk parted",
    ...changesSystem,
    when: [
      { flag: "-l --list", without: "--load-backup", only: "-l --list -s -m -j", ...prints },
      { flag: "-p --print -v --verify", only: "-p --print -v --verify", maxOperands: 1, ...prints },
    ],
    examples: [
      ["sgdisk -p /dev/sda", "safe"],
      ["parted /dev/sda rm 1", "dangerous"],
    ],
  },
  {
    program: "blockdev",
    ...changesSystem,
    flags: { "--report": "switch" },
    when: [{ only: "--report --getro --getsz --getsize64 --getss --getpbsz --getbsz --getra -q -v", ...prints }],
    examples: [
      ["blockdev --getsize64 /dev/sda", "safe"],
      ["blockdev --setro /dev/sda", "dangerous"],
    ],
  },
  { program: "lastlog", ...changesWith("-C --clear -S --set"), examples: [["lastlog -C -u dev", "dangerous"]] },
  {
    program: "ss",
    ...changesWith("-K --kill"),
    examples: [
      ["ss -ltnp", "safe"],
      ["ss -K dst 10.0.0.1", "dangerous"],
    ],
  },
  {
    program: "diskutil zfs zpool ufw defaults tmutil tailscale chronyc fail2ban-client ipset coredumpctl busctl",
    ...looksBy(
      "list info status get iostat read domains listbackups ip tracking sources sourcestats history netcheck latestbackup tree",
    ),
    examples: [
      ["zfs list", "safe"],
      ["ufw disable", "dangerous"],
    ],
  },
  {
    program: "ceph",
    ...changesSystem,
    when: [
      { maxOperands: 2, operand: "status|health|df|tree|stat|versions", ...prints },
      { flag: "-s", maxOperands: 0, ...prints },
    ],
    examples: [
      ["ceph osd tree", "safe"],
      ["ceph osd purge 1", "dangerous"],
    ],
  },
  { program: "ldconfig", ...looksWith("-p --print-cache"), examples: [["ldconfig -p", "safe"]] },
  {
    program: "wg",
    ...changesSystem,
    when: [
      { operand: "showconf|dump|private-key|preshared-keys", effect: "secret.read" },
      { operand: "show", ...prints },
    ],
    examples: [["wg show", "safe"]],
  },
  {
    program: "chage mdadm update-alternatives alternatives",
    ...looksWith("--list -l --detail -D --examine --query --display", "-C --create"),
    examples: [
      ["chage -l dev", "safe"],
      ["mdadm --stop /dev/md0", "dangerous"],
    ],
  },
  {
    program: "btrfs",
    subcommands: { "*": looksBy("df du show usage list status stats") },
    examples: [
      ["btrfs filesystem df /", "safe"],
      ["btrfs subvolume delete /a", "dangerous"],
    ],
  },
  { program: "caddy", ...looksBy("validate adapt version list-modules"), examples: [["caddy stop", "dangerous"]] },
  {
    program: "nft",
    ...changesSystem,
    when: [{ operand: ".*;.*" }, { operand: "list", ...prints }],
    examples: [
      ["nft list ruleset", "safe"],
      ["nft flush ruleset", "dangerous"],
    ],
  },
  {
    program: "iptables ip6tables",
    ...looksWith("-L -S --list --list-rules", "-Z -F"),
    examples: [
      ["iptables -nvL", "safe"],
      ["iptables -F", "dangerous"],
    ],
  },
  {
    program: "firewall-cmd",
    ...looksWith(
      "--state --list-all --list-all-zones --list-ports --list-services --list-rich-rules --get-active-zones --get-default-zone --get-zones",
      "--reload --panic-on",
    ),
    examples: [["firewall-cmd --reload", "dangerous"]],
  },
  {
    program: "ip nmcli bridge",
    longFlags: true,
    always: ({ program, scene, has }) =>
      program === "nmcli" && has("-s") ? [effect(scene, "secret.read", program, "shows network passwords")] : [],
    when: [{ flag: "-b -batch", ...changesSystem }],
    subcommands: { "*": { subcommands: { "show sh list ls get status": prints, "*": changesSystem } } },
    examples: [
      ["ip -br addr", "safe"],
      ["ip route get 10.0.0.1", "safe"],
      ["ip link set eth0 down", "dangerous"],
    ],
  },
  {
    program: "ifconfig route arp ethtool",
    ...changesSystem,
    when: [{ operand: "flush" }, { maxOperands: 1, without: "-d -s -K -G -f -r --delete --reset", ...prints }],
    examples: [
      ["ifconfig en0", "safe"],
      ["ifconfig en0 down", "dangerous"],
    ],
  },
];

export const systemCommands: CommandSpec[] = [...processes, ...settings, ...keyCommands];
