/** A release on the makers' own site, with the file in which they list its checksums. */
export interface Release {
  folderUrl: string;
  archive: string;
  checksums: string;
  /** Where the program lies in the archive. */
  member: string;
}

/** Where a program can be had. */
export interface ProgramSources {
  /** The environment variable that names it outright. */
  setting: string;
  /** The oldest version that will do, as major and minor. */
  oldest?: [number, number];
  debian?: string;
  /** Debian 12's build is too old, and Debian 13's runs there. */
  fromDebian13?: boolean;
  conda?: string;
  homebrew?: string;
  release?: (os: string, arch: string) => Release;
  /** What to tell a user when none of these works. */
  advice: string;
}

const NATS_VERSION = "2.14.5";
const TEMPORAL_VERSION = "1.7.0";

export type ProgramName = "nats-server" | "temporal" | "bwrap";

export const PROGRAMS: Record<ProgramName, ProgramSources> = {
  "nats-server": {
    setting: "HOLDPOINT_NATS_SERVER",
    // Older servers cannot sync each write, so a power cut loses stops and can run an action twice.
    oldest: [2, 10],
    debian: "nats-server",
    fromDebian13: true,
    homebrew: "nats-server",
    release: (os, arch) => ({
      folderUrl: `https://github.com/nats-io/nats-server/releases/download/v${NATS_VERSION}`,
      archive: `nats-server-v${NATS_VERSION}-${os}-${arch}.tar.gz`,
      checksums: "SHA256SUMS",
      member: `nats-server-v${NATS_VERSION}-${os}-${arch}/nats-server`,
    }),
    advice: "Install nats-server 2.10 or later (`brew install nats-server`, or a release from its makers)",
  },
  temporal: {
    setting: "HOLDPOINT_TEMPORAL_CLI",
    conda: "temporalio-cli",
    homebrew: "temporal",
    release: (os, arch) => ({
      folderUrl: `https://github.com/temporalio/cli/releases/download/v${TEMPORAL_VERSION}`,
      archive: `temporal_cli_${TEMPORAL_VERSION}_${os}_${arch}.tar.gz`,
      checksums: "checksums.txt",
      member: "temporal",
    }),
    advice: "Install the Temporal CLI (`brew install temporal`, or temporalio-cli from conda-forge)",
  },
  bwrap: {
    setting: "HOLDPOINT_BWRAP",
    // The first with overlays.
    oldest: [0, 11],
    debian: "bubblewrap",
    conda: "bubblewrap",
    advice: "Install bubblewrap 0.11 or later (`apt install bubblewrap`, `dnf install bubblewrap`)",
  },
};
