import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt } from "jose/jwt/decode";
import { ifPresent, readText } from "#client/state";
import { stateDir } from "../state-folder.ts";

const folder = (): string => join(stateDir(), "agents");

export const credsPath = (name: string): string => join(folder(), `${name}.creds`);

export function removeExpiredCreds(): void {
  for (const name of ifPresent(() => readdirSync(folder())) ?? []) {
    const path = join(folder(), name);
    const [jwt] = (name.endsWith(".creds") && /^eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+$/m.exec(readText(path) ?? "")) || [];
    if (jwt && (decodeJwt(jwt).exp ?? Infinity) * 1000 <= Date.now()) rmSync(path, { force: true });
  }
}
