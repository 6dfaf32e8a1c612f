import { delimiter, join } from "node:path";
import { readSmallFile } from "./files.ts";

/** The first file in KUBECONFIG that names a current context wins, as it does for kubectl. */
export async function kubeContext(home: string): Promise<string | undefined> {
  for (const path of (process.env.KUBECONFIG || join(home, ".kube", "config")).split(delimiter)) {
    const text = await readSmallFile(path);
    if (text === undefined) continue;
    // Loaded here, so that a hook pays for the parser only when a command reaches a cluster.
    const { parseDocument } = await import("yaml");
    const document = parseDocument(text, { schema: "failsafe", uniqueKeys: false });
    if (document.errors.length > 0) throw new Error(`${path} is not valid YAML`);
    const name = document.get("current-context");
    if (typeof name === "string" && name !== "") return name;
  }
  return undefined;
}

/** The AWS profile and Google Cloud project that are in force. */
export async function cloudProfile(home: string): Promise<string | undefined> {
  const { AWS_PROFILE, AWS_DEFAULT_PROFILE, CLOUDSDK_CONFIG, CLOUDSDK_CORE_PROJECT } = process.env;
  const gcloud = CLOUDSDK_CONFIG || join(home, ".config", "gcloud");
  const active = (await readSmallFile(join(gcloud, "active_config")))?.trim();
  const settings = active ? await readSmallFile(join(gcloud, "configurations", `config_${active}`)) : undefined;
  const project = CLOUDSDK_CORE_PROJECT || /^project *= *(\S+)/m.exec(settings ?? "")?.[1];
  return [AWS_PROFILE || AWS_DEFAULT_PROFILE, project].filter(Boolean).join(", ") || undefined;
}
