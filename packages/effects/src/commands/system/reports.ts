// Administrators' tools that both report and change. Only the forms listed here count as reports.
import type { CommandSpec } from "../../spec/types.ts";
import { changesSystem, looksBy, looksOnlyWith, prints } from "../shared.ts";

export const reportingCommands: CommandSpec[] = [
  {
    program: `pinky nethogs bmon ifstat vnstat dstat atop nmon lsfd lsirq getpcaps lastb ausearch aureport apparmor_status systemd-cgtop
      xfs_info dumpe2fs nvtop mailq named-checkconf named-checkzone varnishstat varnishlog ipcalc sipcalc squeue sinfo sacct qstat
      debsums repoquery rc-status jdeps checksec`,
    ...prints,
    examples: [["ausearch -m avc", "safe"]],
  },
  {
    program: "conntrack ipvsadm",
    ...changesSystem,
    when: [{ flag: "-L -l -S -C --dump --list --stats --count", without: "-z -Z -F -D", ...prints }],
    examples: [
      ["conntrack -L", "safe"],
      ["conntrack -F", "dangerous"],
    ],
  },
  {
    program: "nvidia-smi rocm-smi",
    longFlags: true,
    flags: { "-i --id -d --display -l --loop -s": "text", "-f --filename": "write" },
    ...looksOnlyWith(
      "-i --id -d --display -l --loop -f --filename -q -x -L --query-gpu --query-compute-apps --format --showuse",
    ),
    subcommands: { "topo dmon pmon": prints },
    examples: [
      ["nvidia-smi --query-gpu=name --format=csv", "safe"],
      ["nvidia-smi -rac", "dangerous"],
    ],
  },
  {
    program: "smartctl",
    flags: { "-d -l": "text" },
    ...looksOnlyWith("-a -x -H -i -A -c -d -l -j --all --health --info --attributes --scan --json", 1),
    examples: [
      ["smartctl -aH /dev/sda", "safe"],
      ["smartctl -o off /dev/sda", "dangerous"],
    ],
  },
  {
    program: "dmesg",
    flags: { "-l --level -f --facility --since --until --time-format": "text" },
    ...looksOnlyWith(
      "-T -H -w -W -k -x -t -e -r -L -P --ctime --human --follow --color --kernel -l --level -f --facility --since --until --time-format",
    ),
    examples: [
      ["dmesg -T --level=err,warn", "safe"],
      ["dmesg --console-off", "dangerous"],
    ],
  },
  {
    program: "swapon losetup",
    ...changesSystem,
    when: [{ only: "-s --summary --show -l --list --bytes", maxOperands: 0, ...prints }],
    examples: [
      ["swapon --show", "safe"],
      ["swapon -a", "dangerous"],
    ],
  },
  {
    program: "tune2fs auditctl multipath chkconfig",
    ...changesSystem,
    when: [{ flag: "-l --list", only: "-l --list", ...prints }],
    examples: [
      ["tune2fs -l /dev/sda1", "safe"],
      ["auditctl -D", "dangerous"],
    ],
  },
  {
    program: "passwd",
    ...changesSystem,
    when: [{ flag: "-S --status", only: "-S --status -a", ...prints }],
    examples: [["passwd -S dev", "safe"]],
  },
  {
    program: "ntpq postconf postqueue hwclock efibootmgr pmset iwconfig stty",
    ...looksOnlyWith("-p -n -v -g -a -r --show"),
    examples: [
      ["ntpq -pn", "safe"],
      ["postqueue -f", "dangerous"],
    ],
  },
  {
    program: "haproxy",
    flags: { "-f": "load" },
    ...changesSystem,
    when: [{ flag: "-c -v", only: "-c -v -V -f -q", ...prints }],
    examples: [["haproxy -c -f haproxy.cfg", "safe"]],
  },
  { program: "sar", ...prints, flags: { "-o": "write" }, examples: [["sar -u 1 3", "safe"]] },
  {
    program: "sensors dmidecode iptables-save ip6tables-save",
    ...looksOnlyWith("-t --type -c -q -u -j -A", 1),
    examples: [
      ["iptables-save -t nat", "safe"],
      ["iptables-save -f rules", "dangerous"],
    ],
  },
  {
    program: "scutil",
    ...looksOnlyWith("--dns --proxy --nwi --get", 1),
    examples: [["scutil --dns", "safe"]],
  },
  {
    program: "tc semanage",
    subcommands: {
      "*": {
        ...prints,
        subcommands: { "show list ls": prints, "*": changesSystem },
        when: [{ flag: "-a -d -m -D", ...changesSystem }],
      },
    },
    examples: [
      ["tc -s qdisc show dev eth0", "safe"],
      ["tc qdisc del dev eth0 root", "dangerous"],
    ],
  },
  {
    program: `bootctl machinectl udevadm nvme lvm dmsetup brctl ovs-vsctl cpupower csrutil sv monit rndc rbd rados scontrol qemu-img
      vboxmanage fwupdmgr log datadog-agent`,
    ...looksBy(
      "status list ls info show summary smart-log id-ctrl pvs vgs lvs table frequency-info df du showvminfo get-devices stream",
    ),
    examples: [
      ["nvme smart-log /dev/nvme0", "safe"],
      ["nvme format /dev/nvme0n1", "dangerous"],
    ],
  },
  {
    program: "gluster ipmitool",
    subcommands: { "*": { ...changesSystem, subcommands: { "status list info elist print": prints } } },
    examples: [
      ["gluster volume info", "safe"],
      ["ipmitool power off", "dangerous"],
    ],
  },
  {
    program: "jmap jinfo jcmd",
    longFlags: true,
    ...changesSystem,
    when: [
      { flag: "-histo -heap -flags -l", only: "-histo -heap -flags -l", ...prints },
      {
        maxOperands: 2,
        operand: "Thread\\.print|GC\\.(?:heap_info|class_histogram)|VM\\.(?:flags|version|uptime)",
        ...prints,
      },
    ],
    examples: [
      ["jcmd 12 Thread.print", "safe"],
      ["jcmd 12 GC.heap_dump /a", "dangerous"],
    ],
  },
];
