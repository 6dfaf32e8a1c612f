# Turns on everything that is off by default.
image: { tag: "1.0", pullSecrets: [registry] }
policy: |
  execution:
    pools:
      builders: { workspaces: [/srv/builds] }
nats:
  publicUrl: tls://nats.example.com:4222
  tls: { secret: nats-tls, clientCertificate: true }
temporal:
  apiKeySecret: temporal-key
  tls: { secret: temporal-tls, clientCertificate: true }
clickhouse:
  passwordSecret: clickhouse-password
  tls: { secret: clickhouse-tls }
defaults:
  env: { HOLDPOINT_LOG_LEVEL: debug }
  podAnnotations: { prometheus.io/scrape: "true" }
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: agents, operator: Exists }]
services:
  policy: { replicas: 3, env: { HOLDPOINT_REPORT_SECONDS: 1000000 } }
  audit: { replicas: 1, claim: checkpoints }
  chat: { replicas: 0 }
  gateway:
    envSecrets: [oidc]
    egress: [{ ports: [{ port: 443 }] }]
executor:
  seccompProfile: { type: Localhost, localhostProfile: holdpoint.json }
  runtimeClassName: kata
  storage: { className: fast }
  pools:
    builders:
      workspace: /srv/builds
      workspaceClaim: builds
      resources: { limits: { memory: 12Gi } }
      volumes: [{ name: keys, secret: { secretName: keys } }]
      volumeMounts: [{ name: keys, mountPath: /var/lib/holdpoint/keys }]
ingress:
  host: holdpoint.example.com
  className: traefik
  tlsSecret: gateway-tls
  trustedProxies: [10.0.0.0/8, 192.168.0.1]
networkPolicy:
  gatewayFrom: [{ namespaceSelector: { matchLabels: { role: ingress } } }]
  metricsFrom: [{ namespaceSelector: { matchLabels: { role: monitoring } } }]
  nats: { to: [{ ipBlock: { cidr: 10.1.0.0/16 } }] }
