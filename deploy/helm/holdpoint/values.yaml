image:
  # Required. Build deploy/Dockerfile, and push it to a registry of yours.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required. The Secret PREFIX-NAME holds the folder NAME from `holdpoint setup secrets`. A new prefix restarts every pod.
sharesPrefix: ""

# The policy file's text. A change applies without a restart.
policy: "{}"
# The workspace of agents that were added without one.
workspace: /workspace
# Where people reach the console. Default: https://INGRESS_HOST.
publicUrl: ""

# Each server's `tls` names a Secret with ca.crt. With clientCertificate, it also holds tls.crt and tls.key.
nats:
  # Required, such as tls://nats.nats.svc:4222.
  url: ""
  # Where agents reach NATS, if not at `url`.
  publicUrl: ""
  streamReplicas: 3
  retentionDays: 30
  tls: { secret: "", clientCertificate: false }

temporal:
  # Required, as host:port.
  address: ""
  namespace: holdpoint
  # A Secret with the key `apiKey`.
  apiKeySecret: ""
  tls: { secret: "", clientCertificate: false }

clickhouse:
  # Required, such as https://clickhouse.data.svc:8443.
  url: ""
  user: holdpoint
  # A Secret with the key `password`. Default: the clickhouse-writer.password in the audit service's share.
  passwordSecret: ""
  tls: { secret: "", clientCertificate: false }

# Each key here can also be set for one service, or for one pool.
defaults:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  # More settings, and Secrets whose keys are settings, such as HOLDPOINT_OIDC_CLIENT_SECRET.
  env: {}
  envSecrets: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # NetworkPolicy egress rules, beyond DNS and the service's own servers.
  egress: []

services:
  classifier: {}
  policy: {}
  approvals:
    resources:
      requests: { memory: 512Mi }
  audit:
    # A claim for its journal of checkpoints, which otherwise ends with the pod. Replicas share it.
    claim: ""
  chat: {}
  gateway: {}

# Its pods run in a user namespace. Their nodes need Linux 6.3, containerd 2.0 or CRI-O 1.25, and runc 1.2 or crun 1.9.
# The kubelet's folder and every volume need a file system with idmap mounts, such as ext4, XFS or Btrfs.
executor:
  # Install deploy/executor-seccomp.json on the nodes, then use {type: Localhost, localhostProfile: FILE}.
  # RuntimeDefault forbids the user namespace that the sandbox needs.
  seccompProfile: { type: Unconfined }
  appArmorProfile: { type: Unconfined }
  runtimeClassName: ""
  storage: { size: 20Gi, className: "" }
  resources:
    requests: { cpu: 500m, memory: 1Gi }
    limits: { memory: 6Gi }
  # One pod each. The policy's `execution.pools` says which workspaces a pool serves.
  pools:
    default: {}
    # builders:
    #   workspace: /srv/builds   # default: the value `workspace`
    #   workspaceClaim: builds   # default: a new claim

ingress:
  # With a host there is an Ingress, which always uses TLS.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}
  # The addresses whose X-Forwarded-For the gateway believes.
  trustedProxies: []

networkPolicy:
  enabled: true
  # Lists of NetworkPolicy peers. An empty gatewayFrom admits everyone, and an empty metricsFrom nobody.
  gatewayFrom: []
  metricsFrom: []
  # Where each server is. With no peers, its ports are open toward any address.
  nats: { to: [], ports: [4222] }
  temporal: { to: [], ports: [7233] }
  clickhouse: { to: [], ports: [8123, 8443] }
  dns:
    to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }]
