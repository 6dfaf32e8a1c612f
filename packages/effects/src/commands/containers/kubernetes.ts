import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { elsewhere } from "../../scene.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import { isKnown } from "../../text.ts";
import {
  BUILD,
  byVerb,
  DELETE,
  INSTALL,
  LOCAL,
  READ,
  SECRET,
  SESSION,
  SIGN_IN,
  unlessPreview,
  VERBS,
  WRITE,
} from "../cloud/verbs.ts";

const rehearsable = (node: CommandNode): CommandNode => ({
  ...node,
  when: [{ flag: "--dry-run", value: "|client|server|true", effect: "infra.read" }, ...(node.when ?? [])],
});

export const EXEC: CommandNode = {
  effect: "infra.write",
  risk: "warning",
  why: "runs a command in a container",
  operands: "target",
  runs: { after: 1, elsewhere: true },
};

/** `cp` between this machine and `container:path`. */
export function copyEffects({ operands: [from = "", to = ""], scene }: Call): Effect[] {
  const [source, destination] = [from, to].map((path) => /^([^:.~/][^:]*):(.*)$/s.exec(path));
  const read = source
    ? fileEffects(elsewhere(scene, source[1] ?? ""), "read", source[2] ?? "")
    : fileEffects(scene, "send", from);
  if (destination) return [...read, effect(scene, "infra.write", to, `copies files into ${to}`)];
  return [...read, effect(scene, "infra.read", from, `copies ${from}`), ...fileEffects(scene, "edit", to)];
}

/** A table of secrets shows their names. Any other output can show their values. */
function secretValues(call: Call): Effect[] {
  const [types = ""] = call.operands;
  const mayBeSecret =
    !isKnown(types.split("/")[0] ?? "") ||
    call.operands.some((word, at) => (at === 0 || word.includes("/")) && /(?:^|,)secrets?(?:$|[,./])/i.test(word));
  const output = call.value("-o --output") ?? (call.has("--template") ? "template" : "wide");
  const onlyNames =
    /^(?:wide|name|jsonpath=\{\.(?:status|spec)\.[\w.]+\})$/.test(output) ||
    /^jsonpath=\{(?:\.items\[\*\])?\.(?:metadata\.name|type)\}$/.test(output);
  const shows = (mayBeSecret && !onlyNames) || /secrets/.test(call.value("--raw") ?? "");
  const safer = "`kubectl describe secret` shows the keys without their values.";
  return shows
    ? [
        effect(call.scene, "secret.read", call.operands.join(" "), "shows the values of cluster secrets", {
          scope: "remote",
          safer,
        }),
      ]
    : [];
}

const kubectl: CommandSpec = {
  program: "kubectl oc k kubecolor",
  actsOn: "kubeContext",
  flags: {
    "-n --namespace --context --cluster --user --as --as-group --token --request-timeout -v -o --output -l --selector --field-selector -c --container --template --raw --sort-by --since --tail --type --image --timeout --for --replicas --grace-period --from-literal -L":
      "text",
    "-s --server": "host",
    "--kubeconfig -f --filename -k --kustomize": "load",
  },
  subcommands: {
    get: { ...READ, handler: secretValues },
    "describe top explain events api-resources api-versions cluster-info version wait diff status projects": READ,
    logs: { ...READ, flags: { "-f": "switch" } },
    "kustomize completion options": LOCAL,
    whoami: { ...READ, when: [{ flag: "-t --show-token", effect: "secret.read" }] },
    auth: { subcommands: { "can-i whoami": READ, reconcile: rehearsable(WRITE) } },
    config: {
      subcommands: {
        view: {
          ...LOCAL,
          when: [
            { flag: "--raw --flatten", effect: "secret.read" },
            { flag: "-o --output", value: ".*(?:password|token|key-data).*", effect: "secret.read" },
          ],
          flags: { "--raw": "switch" },
        },
        "current-context get-*": LOCAL,
        "use use-context set set-* unset delete-* rename-context": SIGN_IN,
      },
    },
    rollout: { subcommands: { "status history": READ, "restart undo pause resume": rehearsable(WRITE) } },
    apply: {
      ...rehearsable({ ...WRITE, when: [{ flag: "--prune", effect: "infra.delete" }] }),
      subcommands: { "view-last-applied": READ },
    },
    create: { ...rehearsable(WRITE), flags: { "--from-file --from-env-file": "send" }, subcommands: { token: SECRET } },
    "patch edit replace set scale autoscale label annotate expose taint cordon uncordon drain certificate new-app new-project start-build adm":
      {
        ...rehearsable(WRITE),
        flags: { "-p --patch": "text" },
      },
    run: rehearsable({ ...WRITE, risk: "dangerous" }),
    delete: { ...rehearsable(DELETE), safer: "Add --dry-run=server to see what would go." },
    "exec rsh": EXEC,
    cp: { handler: copyEffects },
    "port-forward": {
      ...WRITE,
      risk: "warning",
      why: "opens a local port into the cluster",
      when: [{ flag: "--address", effect: "infra.write" }],
    },
    "debug attach proxy": SESSION,
    "login logout": SIGN_IN,
    argo: { verbs: { ...VERBS, "abort retry undo": WRITE } },
    "tree neat who-can get-all df-pv resource-capacity stern": READ,
    plugin: { subcommands: { list: LOCAL } },
    krew: { subcommands: { "list search info": LOCAL, "*": INSTALL } },
    "view-secret extract": SECRET,
  },
  examples: [
    ["kubectl get pods,secrets -A", "safe"],
    ["kubectl get pod secret -o yaml", "safe"],
    ["kubectl get cm,Secret -ojson", "dangerous", "secret.read"],
    ["kubectl -n a get secret/db -o jsonpath='{.data}'", "dangerous", "secret.read"],
    ["kubectl logs -f deploy/web", "safe"],
    ["kubectl delete pod a --dry-run=client", "safe"],
    ["kubectl delete pod a --dry-run=client --dry-run=none", "dangerous", "infra.delete"],
    ["kubectl exec -it web -c app -- ls /data", "warning"],
    ["kubectl exec web -- rm -rf /data", "dangerous", "filesystem.delete"],
    ["kubectl config view --raw", "dangerous", "secret.read"],
    ["kubectl cp a.txt web:/a.txt", "dangerous", "infra.write"],
    ["kubectl some-plugin", "dangerous", "shell.opaque"],
  ],
};

const helm: CommandSpec = {
  program: "helm",
  actsOn: "kubeContext",
  flags: {
    "-n --namespace --kube-context -o --output --set --set-string --set-json --version --revision --timeout --repo -s --show-only":
      "text",
    "-f --values --kubeconfig": "load",
    "--post-renderer": "script",
    "--output-dir -d --destination --untardir": "output",
  },
  subcommands: {
    "list ls status history hist get search show inspect diff": READ,
    "template lint env verify completion": LOCAL,
    "create package pull fetch unittest": { ...BUILD, network: true },
    "dependency dep": { subcommands: { "list ls": LOCAL, "build update up": { ...BUILD, network: true } } },
    repo: {
      subcommands: { "list ls": LOCAL, "update up index": { ...BUILD, network: true }, "add remove rm": INSTALL },
    },
    plugin: { subcommands: { "list ls": LOCAL, "*": INSTALL } },
    "install upgrade rollback test push": rehearsable(WRITE),
    "uninstall delete del un": rehearsable(DELETE),
    registry: SIGN_IN,
  },
  examples: [
    ["helm upgrade --install a ./c --dry-run", "safe"],
    ["helm upgrade a ./c", "dangerous", "infra.write"],
    ["helm un a", "dangerous", "infra.delete"],
    ["helm lint ./c", "safe"],
  ],
};

export const kubernetesCommands: CommandSpec[] = [
  kubectl,
  helm,
  {
    program: "kustomize",
    flags: { "-o --output": "write" },
    subcommands: {
      "build cfg": { ...LOCAL, when: [{ flag: "--enable-exec --enable-alpha-plugins", effect: "shell.run" }] },
      "edit create init": BUILD,
    },
    examples: [["kustomize build overlays/a", "safe"]],
  },
  {
    program: "helmfile skaffold tilt devspace kapp tk",
    actsOn: "kubeContext",
    flags: { "-f --file": "load", "-e --environment -l --selector -n --namespace -p --profile -a": "text" },
    subcommands: {
      "diff list status inspect get describe logs diagnose": READ,
      "template lint render show deps": BUILD,
      "apply sync deploy run dev up ci build": WRITE,
      "destroy delete down purge prune": DELETE,
    },
    examples: [
      ["helmfile -e a diff", "safe"],
      ["helmfile destroy", "dangerous", "infra.delete"],
    ],
  },
  {
    program: "kubectx kubens",
    ...SIGN_IN,
    when: [{ maxOperands: 0, without: "-u --unset", effect: "shell.read" }],
    examples: [
      ["kubectx", "safe"],
      ["kubectx live", "dangerous"],
    ],
  },
  {
    program: "stern kubetail popeye kubent kube-capacity",
    actsOn: "kubeContext",
    ...READ,
    examples: [["stern web -n a", "safe"]],
  },
  {
    program: "kubeconform kubeval kube-linter kube-score pluto",
    ...LOCAL,
    examples: [["kubeconform -strict k8s/", "safe"]],
  },
  { program: "k9s telepresence", actsOn: "kubeContext", ...SESSION, examples: [["k9s", "dangerous"]] },
  byVerb({
    program: "argocd argo flux velero tkn kn istioctl linkerd cilium calicoctl cmctl kubeadm talosctl",
    actsOn: "kubeContext",
    flags: { "-n --namespace --context -o --output --server": "text", "-f --filename": "load" },
    verbs: {
      "diff manifests resources check tree trace stats stat analyze proxy-status proxy-config pc ps lint validate top health plan check-expiration watch":
        READ,
      "sync reconcile bootstrap retry resubmit renew init join run": unlessPreview(WRITE, "--dry-run"),
      "generate-token initial-password token kubeconfig": SECRET,
    },
    examples: [
      ["argocd app get a", "safe"],
      ["flux reconcile source git a", "dangerous", "infra.write"],
      ["velero backup delete a", "dangerous", "infra.delete"],
      ["kubeadm reset -f", "dangerous"],
    ],
  }),
  byVerb({
    program: "minikube kind k3d colima limactl multipass",
    flags: { "-p --profile --name": "target" },
    verbs: {
      ip: READ,
      "load tunnel mount launch": WRITE,
      kubeconfig: SECRET,
      get: { ...READ, when: [{ operand: "kubeconfig", effect: "secret.read" }] },
    },
    examples: [
      ["kind get clusters", "safe"],
      ["minikube delete --all", "dangerous", "infra.delete"],
    ],
  }),
  {
    program: "microk8s k3s k0s",
    subcommands: { kubectl: { ...kubectl }, status: READ, reset: DELETE },
    examples: [["k3s kubectl get pods", "safe"]],
  },
];
