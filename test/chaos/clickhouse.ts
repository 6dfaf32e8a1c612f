// The engine blocks its process now and then, so it must not share one with the agents.
import { ClickHouseFront } from "../support/clickhouse-front.ts";

const [folder, port, host] = process.argv.slice(2);
console.log(JSON.stringify(await new ClickHouseFront(folder).listen(Number(port), host)));
