export { buildSettings, registrySettings, systemRegistrySettings } from "../confine/credentials.ts";
export { SecretFinder } from "../contain/secret-finder.ts";
export { localCipher } from "../keep/local-key.ts";
export { gitCredentials } from "./git-credentials.ts";
export { type Hidden, Masker } from "./masker.ts";
