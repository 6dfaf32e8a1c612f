// An agent with only the `nats` package.
//   holdpoint agents add builder --json > builder.json
//   node nats-agent.mjs builder.json 'ls' 'rm -rf src'
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect, credsAuthenticator } from "nats";

const [credentials = "", ...commands] = process.argv.slice(2);
const { name, creds, natsUrl } = JSON.parse(readFileSync(credentials, "utf8"));
const nats = await connect({
  servers: natsUrl,
  authenticator: credsAuthenticator(readFileSync(creds)),
  inboxPrefix: `_INBOX.${name}`,
});

/**
 * @param {string} verb
 * @param {object} body
 */
async function ask(verb, body) {
  const message = await nats.request(`holdpoint.agent.${name}.${verb}`, JSON.stringify(body), { timeout: 70_000 });
  const reply = JSON.parse(message.string());
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

for (const command of commands) {
  let status = await ask("propose", { id: randomUUID(), execute: true, action: { kind: "shell", command } });
  if (status.verdict === "ask") console.log(`${command}: waiting for \`holdpoint approve ${status.id}\``);
  while (["allowed", "pending", "approved", "running"].includes(status.state)) {
    status = await ask("status", { id: status.id, wait: true });
  }
  console.log(`${command}: ${status.state}\n${status.result?.stdout ?? status.next}`);
}

await nats.close();
