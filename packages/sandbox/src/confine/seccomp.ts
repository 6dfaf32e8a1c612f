// The system-call filter, as a classic BPF program. bubblewrap loads it, and Node has no binding for libseccomp.

type Architecture = "x64" | "arm64";
const AUDIT_ARCH: Record<Architecture, number> = { x64: 0xc000003e, arm64: 0xc00000b7 };

/** What no build or test needs, and that reaches past the mounts: the kernel's keyring, its code, raw file handles. */
const REFUSED: Record<string, Record<Architecture, number>> = {
  add_key: { x64: 248, arm64: 217 },
  request_key: { x64: 249, arm64: 218 },
  keyctl: { x64: 250, arm64: 219 },
  bpf: { x64: 321, arm64: 280 },
  userfaultfd: { x64: 323, arm64: 282 },
  open_by_handle_at: { x64: 304, arm64: 265 },
  init_module: { x64: 175, arm64: 105 },
  finit_module: { x64: 313, arm64: 273 },
  delete_module: { x64: 176, arm64: 106 },
  kexec_load: { x64: 246, arm64: 104 },
  kexec_file_load: { x64: 320, arm64: 294 },
  reboot: { x64: 169, arm64: 142 },
  swapon: { x64: 167, arm64: 224 },
  swapoff: { x64: 168, arm64: 225 },
  // What goes through a ring passes no filter. Libraries fall back on plain calls.
  io_uring_setup: { x64: 425, arm64: 425 },
};

/** Calls that are refused for one value of one argument. */
const REFUSED_WITH: { call: Record<Architecture, number>; argument: number; value: number }[] = [
  // ioctl with TIOCSTI or TIOCLINUX types into the person's terminal.
  { call: { x64: 16, arm64: 29 }, argument: 1, value: 0x5412 },
  { call: { x64: 16, arm64: 29 }, argument: 1, value: 0x541c },
  // kill(-1) ends every process of the user.
  { call: { x64: 62, arm64: 129 }, argument: 0, value: 0xffffffff },
];

const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [ALLOW, EPERM, ENOSYS] = [0x7fff0000, 0x50001, 0x50026];
const [NUMBER_AT, ARCH_AT, ARGUMENTS_AT] = [0, 4, 16];
const X32_CALLS = 0x40000000;

type Instruction = [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/** Nothing, on a processor whose call numbers are not listed. */
export function seccompFilter(): Buffer | undefined {
  const { arch } = process;
  if (arch !== "x64" && arch !== "arm64") return undefined;
  const program: Instruction[] = [
    // Another instruction set has other numbers, and would pass unseen.
    [LOAD, ARCH_AT],
    [IF_EQUAL, AUDIT_ARCH[arch], 1, 0],
    [RETURN, ENOSYS],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    [RETURN, ENOSYS],
    ...Object.values(REFUSED).flatMap((call): Instruction[] => [
      [IF_EQUAL, call[arch], 0, 1],
      [RETURN, EPERM],
    ]),
    ...REFUSED_WITH.flatMap(({ call, argument, value }): Instruction[] => [
      [LOAD, NUMBER_AT],
      [IF_EQUAL, call[arch], 0, 3],
      [LOAD, ARGUMENTS_AT + 8 * argument],
      [IF_EQUAL, value, 0, 1],
      [RETURN, EPERM],
    ]),
    [RETURN, ALLOW],
  ];
  const bytes = Buffer.alloc(8 * program.length);
  for (const [at, [code, value, skipIfTrue = 0, skipIfFalse = 0]] of program.entries()) {
    bytes.writeUInt16LE(code, 8 * at);
    bytes.set([skipIfTrue, skipIfFalse], 8 * at + 2);
    bytes.writeUInt32LE(value, 8 * at + 4);
  }
  return bytes;
}
