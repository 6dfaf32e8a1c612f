// Starts as root to read the password, as the maker's image does, and then serves as that image's user.
import { readFileSync } from "node:fs";
import { ClickHouseFront } from "../../support/clickhouse-front.ts";

const password = readFileSync("/run/share/clickhouse-writer.password", "utf8");
process.setgid(101);
process.setuid(101);
const front = Object.assign(new ClickHouseFront("/var/lib/clickhouse"), { password });
await front.listen(8123, "0.0.0.0");
process.once("SIGTERM", () => front.close());
