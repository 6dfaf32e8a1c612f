// The engine blocks its process now and then, so it must not share one with the agents.
import { ClickHouseFront } from "../support/clickhouse-front.ts";

console.log(JSON.stringify(await new ClickHouseFront(process.argv[2]).listen()));
