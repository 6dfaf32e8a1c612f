// Toolchains for phones and boards, and tools that measure a program while it runs.
import type { CommandSpec } from "../../spec/types.ts";
import { builds, changesSystem, installs, prints } from "../shared.ts";

export const deviceCommands: CommandSpec[] = [
  {
    program: "xcode-select",
    ...changesSystem,
    when: [{ flag: "-p --print-path -v", ...prints }],
    examples: [["xcode-select -p", "safe"]],
  },
  {
    program: "xcrun",
    flags: { "--sdk -sdk -f --find": "text" },
    runs: {},
    examples: [["xcrun simctl erase all", "dangerous"]],
  },
  {
    program: "simctl",
    subcommands: { "list getenv": prints, "boot launch install io openurl": builds, "*": changesSystem },
    examples: [["xcrun simctl list", "safe"]],
  },
  {
    program: "adb",
    flags: { "-s": "text" },
    subcommands: {
      "devices logcat get-state": prints,
      shell: { effect: "shell.run", runs: { elsewhere: true, shell: true } },
      "*": changesSystem,
    },
    examples: [
      ["adb devices", "safe"],
      ["adb uninstall a", "dangerous"],
    ],
  },
  {
    program: "sdkmanager avdmanager",
    ...installs,
    when: [
      { flag: "--list --list_installed", ...prints },
      { operand: "list", ...prints },
    ],
    examples: [["sdkmanager --list", "safe"]],
  },
  {
    program: "pio platformio idf.py west xcodegen tuist",
    ...builds,
    operands: "task",
    flags: { "-t --target": "task", "-e": "text" },
    when: [{ operand: "flash|erase.*", ...changesSystem }],
    examples: [
      ["pio run", "warning"],
      ["pio run -t upload", "dangerous"],
    ],
  },
  {
    program: "perf py-spy samply",
    ...builds,
    flags: { "-e -F -r -p --pid": "text", "-o --output": "output" },
    subcommands: { "stat record top": { ...builds, runs: {} }, "report list annotate script dump": prints },
    examples: [
      ["perf stat ls", "warning"],
      ["perf record rm -rf src", "dangerous"],
    ],
  },
];
