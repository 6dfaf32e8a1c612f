import { z } from "zod";
import { revokeGrants } from "#bus";
import {
  addedPersonSchema,
  listedPersonSchema,
  nameSchema,
  newPersonSchema,
  personChangeSchema,
  personSchema,
  rotatedSchema,
  rotationSchema,
} from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import { addPerson, changePerson, listPeople, revokePerson, rotatePerson } from "../identity/people.ts";

const config = { access: ["operator"] } as const;
const params = z.object({ name: nameSchema });

export function peopleRoutes(app: App, { bus }: Dependencies): void {
  app.get(
    "/v1/people",
    { config, schema: { summary: "List people", response: { 200: z.array(listedPersonSchema), ...ERROR_RESPONSES } } },
    () => listPeople(bus),
  );

  app.post(
    "/v1/people",
    {
      config,
      schema: {
        summary: "Register a person and issue their token, which is shown once",
        body: newPersonSchema,
        response: { 200: addedPersonSchema, ...ERROR_RESPONSES },
      },
    },
    ({ caller, body }) => addPerson(bus, body, caller.name),
  );

  app.post(
    "/v1/people/:name/rotate",
    {
      config,
      schema: {
        summary: "Issue a new token for a person. The old one works until the overlap ends",
        params,
        body: rotationSchema,
        response: { 200: rotatedSchema, ...ERROR_RESPONSES },
      },
    },
    ({ caller, params: { name }, body }) => rotatePerson(bus, name, body, caller.name),
  );

  app.patch(
    "/v1/people/:name",
    {
      config,
      schema: {
        summary: "Replace a person's roles, groups, OIDC subject or chat ids. Their token stays",
        params,
        body: personChangeSchema,
        response: { 200: personSchema, ...ERROR_RESPONSES },
      },
    },
    ({ caller, params: { name }, body }) => changePerson(bus, name, body, caller.name),
  );

  app.delete(
    "/v1/people/:name",
    {
      config,
      schema: {
        summary: "Revoke a person's token, their right to vote and their standing grants",
        params,
        response: { 200: z.object({ name: z.string(), revoked: z.literal(true) }), ...ERROR_RESPONSES },
      },
    },
    async ({ caller, params: { name } }) => {
      await revokePerson(bus, name, caller.name);
      await revokeGrants(bus, caller.name, ({ by }) => by === name);
      return { name, revoked: true as const };
    },
  );
}
