// What rewrites the settings that a place is read from. They were looked up before the action, and then no longer hold.
import { type Place, partsOf, UNSEEN } from "#protocol";
import type { Scene } from "../scene.ts";
import { UNKNOWN, wordsOf } from "../text.ts";
import type { SettingsKind } from "./clients.ts";

interface Switches {
  /** By program: how its words begin, with any flags between them, as a regular expression. A switch by name is in `Client.selects`. */
  commands: Record<string, string>;
  files: RegExp;
}

const SWITCHES: Record<SettingsKind, Switches> = {
  kubernetes: {
    commands: {
      "kubectl oc k kubecolor":
        "config (?:set|set-cluster|unset|rename-context|set-context .*--cluster\\S*)|(?:ctx|ns|project) \\S+|(?:\\w+ )?login|new-project",
      aws: "eks update-kubeconfig",
      eksctl: "utils write-kubeconfig|create cluster",
      gcloud: ".*get-credentials|(?:\\w+ )?container clusters create\\S*",
      az: "aks get-credentials",
      doctl: ".*cluster (?:kubeconfig save|create)",
      oci: "ce cluster create-kubeconfig",
      ibmcloud: "\\w+ cluster config",
      scw: "k8s kubeconfig install",
      civo: ".*--save",
      tsh: "(?:kube )?login",
      kops: "export|(?:create|update) cluster",
      kind: "create|export kubeconfig",
      k3d: "cluster create|kubeconfig merge",
      minikube: "start|update-context|profile (?!list )\\S+",
      vcluster: "create|connect|disconnect",
      colima: "start",
      "kubie kubecm kconf kubeswitch switcher": "\\S+",
    },
    files: /\/\.kube(?:\/[^/]+)?$|\/kubeconfig(?:\.ya?ml)?$/,
  },
  docker: {
    commands: { docker: "context (?:update|import)", colima: "start" },
    files: /\/\.docker(?:\/config\.json|\/contexts.*)?$/,
  },
  gcloud: {
    commands: {
      gcloud:
        "init|auth (?:login|activate-service-account)|config (?:unset|set (?:core/project|compute/region)|configurations create)",
    },
    files: /\/\.config\/gcloud(?:\/|$)/,
  },
  azure: { commands: { az: "login|account set (?:-n|--name\\S*)" }, files: /\/\.azure(?:\/|$)/ },
  terraform: { commands: {}, files: /\/\.terraform(?:\/environment)?$/ },
  git: {
    commands: {
      git: "remote rename",
      "gh glab": "repo (?:set-default|fork|rename|create)",
    },
    files: /\/\.git\/config$|\/\.gitconfig$|\/\.config\/git\/config$/,
  },
};

const FLAGS = "(?:-\\S+ (?:[^-\\s]\\S* )?)*";

let byProgram: Map<string, [kind: SettingsKind, words: string][]> | undefined;

function switchesOf(program: string): [kind: SettingsKind, words: string][] {
  if (!byProgram) {
    byProgram = new Map();
    for (const [kind, { commands }] of Object.entries(SWITCHES) as [SettingsKind, Switches][])
      for (const [programs, words] of Object.entries(commands))
        for (const name of wordsOf(programs)) byProgram.set(name, [...(byProgram.get(name) ?? []), [kind, words]]);
  }
  return byProgram.get(program) ?? [];
}

/** A switch may fail or change nothing, so rules and production markers still see the earlier name. */
export function perhapsStill(name: string): string {
  const earlier = name.split(" or ").filter((each) => each !== UNKNOWN && each !== UNSEEN);
  return [UNKNOWN, ...earlier].join(" or ");
}

export function eachPart(place: Place, change: (name: string) => string): Place {
  return Object.fromEntries(partsOf(place).map(([part, name]) => [part, change(name)]));
}

export function noteRewrite({ reading, elsewhere }: Scene, kind: SettingsKind): void {
  if (elsewhere !== undefined) return;
  reading.rewritten.add(kind);
  const selected = reading.selected.get(kind);
  if (selected) reading.selected.set(kind, eachPart(selected, perhapsStill));
}

export function noteSwitch([program = "", ...args]: readonly string[], scene: Scene): void {
  for (const [kind, words] of switchesOf(program)) {
    // The subcommands come early, and a bound keeps the search short.
    const line = args.slice(0, 32).map((word) => `${word.slice(0, 100).replace(/\s/g, "_")} `);
    if (new RegExp(`^${FLAGS}(?:${words.replaceAll(" ", ` ${FLAGS}`)}) `).test(line.join(""))) noteRewrite(scene, kind);
  }
}

export function noteChangedSettings(path: string, scene: Scene): void {
  for (const [kind, { files }] of Object.entries(SWITCHES) as [SettingsKind, Switches][])
    if (files.test(path)) noteRewrite(scene, kind);
}
