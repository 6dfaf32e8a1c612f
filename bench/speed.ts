// Each speed target beside its baseline from the same run. Usage: npm run bench [-- FILE...], with files of labelled cases
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseCases } from "./accuracy-score.ts";
import { benchInProcess } from "./speed/in-process.ts";
import { benchOverNats } from "./speed/over-nats.ts";

const files = process.argv.length > 2 ? process.argv.slice(2) : ["bench/cases/everyday.jsonl"];
const cases = files.flatMap((file) => parseCases(readFileSync(file, "utf8"), file));
console.log(
  `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)}`,
);

await benchInProcess(cases);

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-bench-")));
await benchOverNats(cases, scratch).finally(() => rmSync(scratch, { recursive: true, force: true }));
