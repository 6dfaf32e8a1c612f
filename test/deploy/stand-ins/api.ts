// Another machine on the network `bus`, for an action to reach through the gate. It prints each request.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

createServer({ key: readFileSync("/tls/key.pem"), cert: readFileSync("/tls/api.pem") }, (request, response) => {
  console.log(`${request.method} ${request.url}`);
  response.end("from the API");
}).listen(443, () => console.error("listening"));
