import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectNats, SERVICES } from "#bus";
import type { RawAgent } from "../support/raw-agent.ts";
import { writeFiles } from "../support/stack.ts";
import { Fleet, withoutFleet } from "./fleet.ts";

describe.skipIf(withoutFleet)("looking after a deployment", () => {
  const fleets: Fleet[] = [];
  let fleet: Fleet;
  let agent: RawAgent;

  const hold = async (folder: string) => {
    writeFiles(fleet.volume("workspace"), { [`${folder}/notes.txt`]: folder });
    await agent.run(folder, `rm -rf ${folder}`);
    await agent.reaches(folder, "pending");
  };
  const release = async (folder: string) => {
    await fleet.cli("approver", "approve", folder);
    await agent.reaches(folder, "succeeded");
    expect(existsSync(fleet.volume("workspace", folder))).toBe(false);
  };
  const undo = async (folder: string) => {
    await fleet.cli("operator", "undo", folder);
    expect(readFileSync(fleet.volume("workspace", folder, "notes.txt"), "utf8")).toBe(folder);
  };

  beforeAll(async () => {
    fleet = await Fleet.create();
    fleets.push(fleet);
    await fleet.up();
    agent = await fleet.connect(await fleet.cli("operator", "agents", "add", "builder"));
  });
  afterAll(() => Promise.all(fleets.map((each) => each.dispose())));

  test("keys rotate: old requests, undo and the record carry on, and an old share is shut out", async () => {
    const share = () => JSON.parse(readFileSync(fleet.volume("share-policy", "policy.json"), "utf8"));
    const connect = ({ natsCreds }) =>
      connectNats({ HOLDPOINT_NATS_URL: agent.credentials.natsUrl }, "policy", natsCreds);
    const step = async (name: string, restarted: readonly string[]) => {
      expect(await fleet.run("secrets", "setup", "keys", name)).toMatchObject({ code: 0 });
      expect(await fleet.run("secrets")).toMatchObject({ code: 0 });
      await Promise.all(restarted.map((service) => fleet.restart(service)));
    };
    const old = share();
    await hold("done");
    await release("done");
    await hold("waiting");

    await step("add", SERVICES);
    // Half-way through a rolling restart, only some use the new keys.
    const early = ["classifier", "gateway"];
    await step("use", early);
    await hold("mixed");
    await release("mixed");
    await Promise.all(SERVICES.filter((name) => !early.includes(name)).map((name) => fleet.restart(name)));
    await (await connect(old)).close();
    await step("retire", SERVICES);

    expect(share().keys.verifying.map(({ id }) => id)).not.toContain(old.keys.signing.id);
    await expect(connect(old)).rejects.toThrow(/Authorization|revoked/i);
    await release("waiting");
    await undo("done");
    expect(await fleet.cli("operator", "audit", "verify")).toMatchObject({ ok: true });
  });

  test("the volumes that the manual lists restore a deployment on another machine", async () => {
    await hold("before");
    await release("before");
    await hold("across");
    await fleet.stop();

    const [, volumes] = /for volume in (.*?);/.exec(readFileSync("docs/operations.md", "utf8"));
    const restored = await Fleet.create();
    fleets.push(restored);
    for (const volume of volumes.split(" ")) {
      const archive = `${restored.root}/${volume}.tar`;
      execFileSync("tar", ["-cf", archive, "-C", fleet.volume(volume), "."]);
      execFileSync("tar", ["-xf", archive, "-C", restored.volume(volume)]);
    }
    fleet = restored;
    await fleet.up();
    agent = await fleet.connect(agent.credentials, { moved: true });

    await release("across");
    await undo("before");
    expect(await fleet.cli("operator", "audit", "verify")).toMatchObject({ ok: true });
    const query =
      "SELECT proposal_id FROM events WHERE type = 'proposed' AND proposal_id IN ('before', 'across') ORDER BY seq";
    expect(await fleet.cli("operator", "audit", "sql", query)).toEqual([
      { proposal_id: "before" },
      { proposal_id: "across" },
    ]);
  });
});
