import { expect, test } from "vitest";
import { unfitness } from "./connect.ts";

const server = { jetstream: true, max_payload: 2 ** 23, auth_required: true };
const urls = [new URL("nats://127.0.0.1:4222")];

test.each(["2.2.6", "2.9.10", "2.9.25"])("NATS %s is refused, since it cannot sync", (version) => {
  expect(unfitness({ ...server, version }, urls)).toMatch(`is version ${version}, which cannot sync`);
});

test.each(["2.10.27", "2.15.1", "3.0.0"])("NATS %s is accepted", (version) => {
  expect(unfitness({ ...server, version }, urls)).toBeUndefined();
});
