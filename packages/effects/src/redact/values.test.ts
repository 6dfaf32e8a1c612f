import { expect, test } from "vitest";
import { secretsInFile, secretsInGitConfig, secretsInVariables } from "./values.ts";

const valuesIn = (name, text) => [...new Set(secretsInFile(name, text).map(({ value }) => value))].sort();
const LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

test.each([
  [".env", "PORT=3000\nNODE_ENV=production\nHOST=db.example.com\nDEBUG=true\nMODEL=gpt-4o-2024-08-06", []],
  [".env", "DB_PASSWORD=postgres\nAPI_KEY=your-api-key\nKEY_PATH=/etc/keys/a.pem\nTOKEN_TTL=3600000", []],
  [".env", "NEXT_PUBLIC_KEY=a1b2c3d4e5f6a7b8c9d0\nAPP_URL=https://example.com/shop/v2", []],
  [".env", "PAY_KEY=planted-4c1f\r\nexport DB_PASS='sun shine'  # note\r\n", ["planted-4c1f", "sun shine"]],
  [
    ".env",
    "PASSWORD_HASHER=bcrypt\nSECRET_BACKEND=kubernetes\nDB_USER=shopfront\nDB_PASSWORD=shopfront\nJWT_SECRET=dev-secret",
    [],
  ],
  [".env", "ADMIN_PASSWORD=test_horse_battery", ["test_horse_battery"]],
  [".env.local", "ANYTHING=9f8e7d6c5b4a39281706", ["9f8e7d6c5b4a39281706"]],
  [".env", "DATABASE_URL=postgres://app:s3cr%40t-pw@db.example.com/shop", ["s3cr%40t-pw", "s3cr@t-pw"]],
  [".env", "# OLD_TOKEN=retired-4411", ["retired-4411"]],
  [
    "secrets.json",
    '{"user":"shop","password":"hun\\"ter22","nested":{"apiKey":"k-77aa88"}}',
    ['hun"ter22', "k-77aa88"],
  ],
  ["secrets.yaml", "db:\n  user: reporting\n  password: correct horse # old\n", ["correct horse"]],
  ["credentials", "[default]\naws_secret_access_key = wJalr/K7MDENG\nregion = eu-west-1", ["wJalr/K7MDENG"]],
  [".netrc", "machine example.com login me password open-sesame", ["open-sesame"]],
  [".pgpass", "db.example.com:5432:shop:app:open-sesame", ["open-sesame"]],
  ["master.key", "4be1a7\n", ["4be1a7"]],
  ["id_rsa", `-----BEGIN PRIVATE KEY-----\n${LINE}\n-----END PRIVATE KEY-----\n`, [LINE]],
  [
    "sa-key.json",
    JSON.stringify({ private_key: `-----BEGIN PRIVATE KEY-----\n${LINE}\n-----END PRIVATE KEY-----\n` }),
    [LINE],
  ],
])("%s with %j", (name, text, values) => expect(valuesIn(name, text)).toEqual(values));

test("of the environment, only credentials count", () => {
  const env = {
    CLAUDE_CODE_SESSION_ID: "4221ffa3-6870-4dee-b8a6-62634eb8cf28",
    PWD: "/work/shop",
    SSH_AUTH_SOCK: "/tmp/ssh-Xa81/agent.4",
    GIT_SHA: "9f8e7d6c5b4a39281706",
    GH_TOKEN: "abcdef12",
    HTTPS_PROXY: "http://me:pw-90817@proxy:80",
  };
  expect([...new Set(secretsInVariables(env).map(({ value }) => value))]).toEqual(["abcdef12", "pw-90817"]);
});

test.each([
  ["url = https://me:hunter2%21x@git.example.com/a.git", ["hunter2%21x", "hunter2!x"]],
  ["url = https://4c1f9e07b2a84c1f9e07:x-oauth-basic@git.example.com/a.git", ["4c1f9e07b2a84c1f9e07"]],
  ['[url "https://oauth2:planted-4c1f@git.example.com/"]\n\tinsteadOf = git@git.example.com:', ["planted-4c1f"]],
  ["\textraheader = AUTHORIZATION: basic cGxhbnRlZDo0YzFm", ["cGxhbnRlZDo0YzFm"]],
  ['\textraHeader = "PRIVATE-TOKEN: planted-4c1f"', ["planted-4c1f"]],
  ["url = https://contoso@dev.example.com:8443/a\nurl = ssh://git@example.com/a", []],
  [
    '[branch "fix-4c1f9e07b2a84c1f9e07"]\n\tmerge = refs/heads/4c1f9e07b2a84c1f9e07\n\textraheader = Accept: application/json',
    [],
  ],
])("a git config with %j", (text, values) =>
  expect(secretsInGitConfig(text).map(({ value }) => value)).toEqual(values),
);
