# docs/deployment.md explains this file. Put your own changes in docker-compose.override.yml.
name: holdpoint

x-confined: &confined
  user: "1000:1000"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-lasting: &lasting
  restart: unless-stopped
  logging: { driver: local }

x-probe: &probe
  interval: 5s
  timeout: 4s
  retries: 6
  start_period: 2m

x-holdpoint: &holdpoint
  <<: *confined
  image: holdpoint:0.1.0
  pull_policy: never

x-environment: &environment
  HOLDPOINT_NATS_URL: nats://nats:4222
  HOLDPOINT_WORKSPACE: /workspace

x-service: &service
  <<: [*holdpoint, *lasting]
  environment: *environment
  networks: [bus]
  stop_grace_period: 20s
  healthcheck:
    <<: *probe
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:9464/readyz"]
  depends_on: &after-policy
    policy: { condition: service_healthy }

x-temporal-tools: &temporal-tools
  <<: *confined
  image: temporalio/admin-tools:1.31.0
  networks: [workflows]

services:
  # The only container that sees all the secrets. It makes them on the first start.
  secrets:
    <<: *holdpoint
    command: [setup, secrets, /shares]
    network_mode: none
    volumes:
      - secrets:/var/lib/holdpoint
      - share-setup:/shares/setup
      - share-classifier:/shares/classifier
      - share-policy:/shares/policy
      - share-approvals:/shares/approvals
      - share-executor:/shares/executor
      - share-audit:/shares/audit
      - share-chat:/shares/chat
      - share-gateway:/shares/gateway
      - share-postgres:/shares/postgres
      - share-clickhouse:/shares/clickhouse
      - share-grafana:/shares/grafana
      - nats:/shares/nats

  streams:
    <<: *holdpoint
    # Not on `secrets`, or each `docker compose run secrets` would build, and print that before its own output.
    build: { context: ., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: [setup, streams]
    environment:
      <<: *environment
      HOLDPOINT_RETENTION_DAYS: ${HOLDPOINT_RETENTION_DAYS:-}
    networks: [bus]
    volumes: ["share-setup:/var/lib/holdpoint/share:ro"]
    depends_on:
      nats: { condition: service_healthy }

  policy:
    <<: *service
    command: [serve, policy]
    environment:
      <<: *environment
      HOLDPOINT_POLICY: /etc/holdpoint/policy.yaml
    volumes:
      - share-policy:/var/lib/holdpoint/share:ro
      # The folder, because a mounted file does not follow an editor that replaces it.
      - ./deploy/compose/policy:/etc/holdpoint:ro
    depends_on:
      streams: { condition: service_completed_successfully }

  classifier:
    <<: *service
    command: [serve, classifier]
    volumes: ["share-classifier:/var/lib/holdpoint/share:ro"]

  approvals:
    <<: *service
    command: [serve, approvals]
    environment:
      <<: *environment
      HOLDPOINT_TEMPORAL_ADDRESS: temporal:7233
      HOLDPOINT_TEMPORAL_NAMESPACE: holdpoint
    networks: [bus, workflows]
    volumes: ["share-approvals:/var/lib/holdpoint/share:ro"]
    depends_on:
      <<: *after-policy
      temporal-namespace: { condition: service_completed_successfully }

  executor:
    <<: *service
    command: [serve, executor]
    env_file: [{ path: executor.env, required: false }]
    # No capability is added. Docker's defaults forbid a user namespace, mounts within it, and a new /proc.
    security_opt:
      - no-new-privileges:true
      - seccomp=./deploy/executor-seccomp.json
      - apparmor=unconfined
      - systempaths=unconfined
    pids_limit: 8192
    volumes:
      - share-executor:/var/lib/holdpoint/share:ro
      - executor:/var/lib/holdpoint/executor
      - workspace:/workspace

  audit:
    <<: *service
    entrypoint: [tini, --, sh, -ec]
    command:
      - |
        HOLDPOINT_CLICKHOUSE_PASSWORD=$$(cat /var/lib/holdpoint/share/clickhouse-writer.password)
        export HOLDPOINT_CLICKHOUSE_PASSWORD
        exec holdpoint serve audit
    environment:
      <<: *environment
      HOLDPOINT_CLICKHOUSE_URL: http://clickhouse:8123
      HOLDPOINT_CLICKHOUSE_USER: holdpoint
    env_file: [{ path: audit.env, required: false }]
    networks: [bus, record]
    volumes:
      - share-audit:/var/lib/holdpoint/share:ro
      - audit:/var/lib/holdpoint/audit
    depends_on:
      <<: *after-policy
      clickhouse: { condition: service_healthy }

  chat:
    <<: *service
    command: [serve, chat]
    env_file: [{ path: chat.env, required: false }]
    volumes: ["share-chat:/var/lib/holdpoint/share:ro"]

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *environment
      HOLDPOINT_PORT: "7420"
      HOLDPOINT_PUBLIC_URL: ${HOLDPOINT_PUBLIC_URL:-http://127.0.0.1:7420}
      HOLDPOINT_NATS_PUBLIC_URL: ${HOLDPOINT_NATS_PUBLIC_URL:-nats://127.0.0.1:7421}
    env_file: [{ path: gateway.env, required: false }]
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["share-gateway:/var/lib/holdpoint/share:ro"]

  nats:
    <<: [*confined, *lasting]
    image: nats:2.14.5-alpine
    command: [nats-server, --config, /etc/nats/holdpoint.conf]
    working_dir: /data
    networks: [bus]
    ports: ["127.0.0.1:7421:4222"]
    volumes:
      # Or Docker gives the empty volume the owner of working_dir, root, and `secrets` cannot write auth.conf.
      - nats:/data:nocopy
      - ./deploy/compose/nats.conf:/etc/nats/holdpoint.conf:ro
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    depends_on: &after-secrets
      secrets: { condition: service_completed_successfully }

  postgres:
    <<: *lasting
    image: postgres:16.13-alpine
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD_FILE: /run/share/postgres.password
    networks: [workflows]
    volumes:
      - share-postgres:/run/share:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *probe
      # Over TCP, which the server that initialises the database does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
    depends_on: *after-secrets

  temporal-schema:
    <<: *temporal-tools
    command:
      - sh
      - -ec
      - |
        SQL_PASSWORD=$$(cat /run/share/postgres.password)
        export SQL_PASSWORD
        sql() { temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal "$$@"; }
        prepare() {
          sql --db "$$1" create
          sql --db "$$1" setup-schema -v 0.0
          sql --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    volumes: ["share-postgres:/run/share:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    <<: [*confined, *lasting]
    image: temporalio/server:1.31.0
    entrypoint: [sh, -ec]
    command:
      - |
        POSTGRES_PWD=$$(cat /run/share/postgres.password)
        export POSTGRES_PWD
        exec /etc/temporal/entrypoint.sh
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      BIND_ON_IP: 0.0.0.0
      # Counts on the first start alone: from then on, Temporal uses the number in its database.
      NUM_HISTORY_SHARDS: ${HOLDPOINT_TEMPORAL_SHARDS:-512}
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/holdpoint.yaml
    networks: [workflows]
    volumes:
      - share-postgres:/run/share:ro
      - ./deploy/compose/temporal.yaml:/etc/temporal/config/dynamicconfig/holdpoint.yaml:ro
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-tools
    command:
      - sh
      - -ec
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace holdpoint && exit
          temporal operator namespace create --namespace holdpoint --retention 720h || sleep 2
        done
        exit 1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  clickhouse:
    <<: *lasting
    image: clickhouse/clickhouse-server:26.3.32.14
    environment:
      CLICKHOUSE_USER: admin
      CLICKHOUSE_PASSWORD_FILE: /run/share/clickhouse-admin.password
      CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: "1"
      CLICKHOUSE_ALWAYS_RUN_INITDB_SCRIPTS: "1"
    ulimits: { nofile: 262144 }
    stop_grace_period: 1m
    networks: [record]
    volumes:
      - share-clickhouse:/run/share:ro
      - clickhouse:/var/lib/clickhouse
      - ./deploy/clickhouse/logs.xml:/etc/clickhouse-server/config.d/logs.xml:ro
      - ./deploy/clickhouse/users.sql:/etc/holdpoint/users.sql:ro
      - ./deploy/compose/clickhouse-users.sh:/docker-entrypoint-initdb.d/users.sh:ro
    healthcheck:
      <<: *probe
      # By name, because the server that makes the users listens on loopback alone.
      test: [CMD, wget, -q, -O, /dev/null, "http://clickhouse:8123/ping"]
    depends_on: *after-secrets

  prometheus:
    <<: [*confined, *lasting]
    profiles: [monitoring]
    image: prom/prometheus:v3.11.3
    user: "65534:65534"
    networks: [bus, dashboards]
    volumes:
      - prometheus:/prometheus
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: [*confined, *lasting]
    profiles: [monitoring]
    image: grafana/grafana:13.3.1
    # The owner of its passwords, and the group of its data folder.
    user: "1000:0"
    read_only: false
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/share/grafana-admin.password
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource
    networks: [record, dashboards]
    volumes:
      - share-grafana:/run/share:ro
      - grafana:/var/lib/grafana
      - ./deploy/compose/grafana:/etc/grafana/provisioning:ro
      - ./deploy/grafana:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on: *after-secrets

# An action that uses the network runs on `bus`, and so reaches neither Temporal nor a database.
networks:
  bus:
  dashboards:
  workflows: { internal: true }
  record: { internal: true }

volumes:
  secrets:
  nats:
  postgres:
  clickhouse:
  audit:
  executor:
  workspace:
  prometheus:
  grafana:
  share-setup:
  share-classifier:
  share-policy:
  share-approvals:
  share-executor:
  share-audit:
  share-chat:
  share-gateway:
  share-postgres:
  share-clickhouse:
  share-grafana:
