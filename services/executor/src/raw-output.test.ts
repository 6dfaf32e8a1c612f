import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MEBIBYTE, SmallDisk, withoutSmallDisk } from "../../../test/support/small-disk.ts";
import { RawOutput } from "./raw-output.ts";

test.skipIf(withoutSmallDisk)(
  "outputs that come together are kept only as far as they fit above the floor",
  async () => {
    const disk = new SmallDisk(mkdtempSync(join(tmpdir(), "holdpoint-output-")), 261);
    onTestFinished(() => {
      disk.unmount();
      rmSync(disk.folder, { recursive: true });
    });
    const store = new RawOutput(join(disk.folder, "output"), { encrypt: (plain) => plain });
    const kept = await Promise.allSettled([1, 2].map((fill) => store.keep(Buffer.alloc(3 * MEBIBYTE, fill))));
    expect(kept.map(({ reason }) => reason?.message)).toEqual([
      undefined,
      expect.stringContaining("256 MiB must stay"),
    ]);
    expect(disk.freeBytes / MEBIBYTE).toBe(258);
  },
);
