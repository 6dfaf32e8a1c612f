import { expect, onTestFinished, test } from "vitest";
import { parsePolicy } from "#rules";
import { startIssuer } from "../../../../test/support/issuer.ts";
import { Issuers } from "./issuers.ts";

async function trusted() {
  const [issuer, issuers] = [await startIssuer(), new Issuers()];
  onTestFinished(issuer.stop);
  const text = JSON.stringify({
    issuers: { ci: { url: issuer.url, agents: { claims: { sub: "job" }, name: "job" } } },
  });
  const load = () => parsePolicy(text, "policy.json").settings;
  const nameUnder = async (settings) => (await issuers.vouch(settings, await issuer.sign({ sub: "job" }))).name;
  return { issuer, load, nameUnder };
}

test("a token is taken as soon as its issuer has changed keys", async () => {
  const { issuer, load, nameUnder } = await trusted();
  const settings = load();
  expect(await nameUnder(settings)).toBe("job");
  await issuer.rotate();
  expect(await nameUnder(settings)).toBe("job");
});

test("while an issuer is down, a new policy keeps its keys, and an unknown key is an outage", async () => {
  const { issuer, load, nameUnder } = await trusted();
  await nameUnder(load());
  issuer.stop();
  expect(await nameUnder(load())).toBe("job");
  await issuer.rotate();
  await expect(nameUnder(load())).rejects.toMatchObject({ code: "unavailable" });
});
