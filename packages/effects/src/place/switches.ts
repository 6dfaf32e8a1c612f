// What rewrites the settings that a place is read from. They were looked up before the action, and then no longer hold.
import type { Scene } from "../scene.ts";
import { wordsOf } from "../text.ts";
import type { SettingsKind } from "./clients.ts";

interface Switches {
  /** By program: how its words begin, after any flags, as a regular expression. A switch by name is in `Client.selects`. */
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
      git: "remote rename|config (?!(?:get|list|-l|--get\\S*|--list) )(?:\\S+ ){0,3}(?:remote|url|branch|include\\w*)\\.\\S+ \\S+|branch (?:-u|--set-upstream-to\\S*)",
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

function rewrite({ reading }: Scene, kind: SettingsKind): void {
  reading.rewritten.add(kind);
  reading.selected.delete(kind);
  if (kind === "git") reading.remotes.clear();
}

export function noteSwitch([program = "", ...args]: readonly string[], scene: Scene): void {
  const switches = switchesOf(program);
  if (switches.length === 0 || scene.elsewhere !== undefined) return;
  // The subcommands come early, and a bound keeps the search short.
  const line = args.slice(0, 32).map((word) => `${word.slice(0, 100).replace(/\s/g, "_")} `);
  for (const [kind, words] of switches)
    if (new RegExp(`^${FLAGS}(?:${words}) `).test(line.join(""))) rewrite(scene, kind);
}

export function noteChangedSettings(path: string, scene: Scene): void {
  if (scene.elsewhere !== undefined) return;
  for (const [kind, { files }] of Object.entries(SWITCHES) as [SettingsKind, Switches][])
    if (files.test(path)) rewrite(scene, kind);
}
