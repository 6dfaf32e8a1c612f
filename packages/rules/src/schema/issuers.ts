import { z } from "zod";
import { isLoopback } from "#protocol";
import { durationField, listField, namedField, sectionField, textField } from "./fields.ts";

const LONGEST_SECONDS = 12 * 3600;

function isPrivateToReach(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname));
}

const publicKey = z
  .looseObject({ kty: z.enum(["RSA", "EC", "OKP"], "use the issuer's public keys, as a list of JWKs") })
  .refine((key) => !("d" in key), "this is a private key: use the public one");

// YAML reads an unquoted true as a switch, and GitHub's claims spell it as text.
const claimField = z.preprocess((value) => (typeof value === "boolean" ? String(value) : value), textField);

const binding = sectionField({
  claims: z
    .record(z.string(), listField(claimField), "use a block of `claim: pattern` lines")
    .describe("All must match. Each takes patterns with * and ?, and a dot reaches into a nested claim."),
  name: textField
    .refine(
      (name) => /^[A-Za-z0-9][\w-]{0,39}(?:\{[^{}*?\s]+\}[\w-]*)*$/.test(name),
      "start with up to 40 letters, digits, - or _, and put claims in braces, as in ci-{repository}",
    )
    .describe("The agent's name, with claims in braces."),
  groups: listField(textField).optional().describe("Names under `groups`, which such agents join."),
  workspace: textField
    .refine((path) => path.startsWith("/"), "use an absolute path")
    .optional()
    .describe("The only folder that they may work in."),
});
export type Binding = z.output<typeof binding>;

const issuer = sectionField({
  url: textField
    .refine(isPrivateToReach, "use the issuer's https:// URL, exactly as its tokens give it in `iss`")
    .describe("The `iss` of its tokens."),
  audience: textField.optional().describe("The `aud` that a token must have. Default: holdpoint."),
  keys: listField(publicKey).optional().describe("Its public keys. Default: those that its discovery document names."),
  ttl: durationField
    .refine((seconds) => seconds >= 1 && seconds <= LONGEST_SECONDS, "use from 1 second to 12 hours")
    .optional()
    .describe("How long the credentials from one exchange last. Default: 15m."),
  agents: listField(binding).describe("Which tokens become which agents. The first that matches counts."),
});
export type Issuer = z.output<typeof issuer>;

export const issuersSection = namedField(issuer);
