import type { Journal } from "./changes/journal.ts";
import type { Layer } from "./changes/layer.ts";
import type { Access } from "./contain/access.ts";
import type { DiskGuard } from "./contain/disk-guard.ts";
import type { Variables } from "./contain/environment.ts";
import type { Layout } from "./contain/layout.ts";
import type { Support } from "./contain/probe.ts";
import type { Gate } from "./gate/gate.ts";
import type { Job } from "./job.ts";
import type { FileKnowledge } from "./measure/effects.ts";
import type { MadeWorktree } from "./worktrees/register.ts";

/** A job with its sandbox worked out. */
export interface Prepared {
  job: Job;
  support: Extract<Support, { usable: true }>;
  env: Variables;
  roots: string[];
  gitFolder?: string;
  /** The roots that its owner's actions have made, and the folders that this one may make. */
  worktrees: { existing: string[]; planned: string[]; note(made: MadeWorktree): void };
  access: Access;
  /** Terraform may write state in it, and must get the time to. */
  keepsState: boolean;
  layout: Layout;
  setup: string;
  knowledge: FileKnowledge;
  journal: Journal;
  scratch: string;
  gate?: Gate;
  /** Files that exist only in the sandbox, by path. */
  files: Record<string, string | Buffer>;
  /** A folder for this run alone. It and the layers, which are added as they are made, are the caller's to tidy. */
  stage: string;
  guard: DiskGuard;
  /** Resolves once the run's working files have been removed. */
  cleared: Promise<void>;
  layers: Layer[];
}
