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
  debian?: string;
  conda?: string;
  homebrew?: string;
  release?: (os: string, arch: string) => Release;
  /** What to tell a user when none of these works. */
  advice: string;
}

const NATS_VERSION = "2.14.5";
const TEMPORAL_VERSION = "1.7.0";

export const PROGRAMS = {
  "nats-server": {
    setting: "HOLDPOINT_NATS_SERVER",
    debian: "nats-server",
    homebrew: "nats-server",
    release: (os, arch) => ({
      folderUrl: `https://github.com/nats-io/nats-server/releases/download/v${NATS_VERSION}`,
      archive: `nats-server-v${NATS_VERSION}-${os}-${arch}.tar.gz`,
      checksums: "SHA256SUMS",
      member: `nats-server-v${NATS_VERSION}-${os}-${arch}/nats-server`,
    }),
    advice: "Install nats-server 2.9.10 or later (`apt install nats-server`, `brew install nats-server`)",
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
    debian: "bubblewrap",
    conda: "bubblewrap",
    advice: "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`)",
  },
} satisfies Record<string, ProgramSources>;

export type ProgramName = keyof typeof PROGRAMS;
