import type { CommandSpec } from "../../spec/types.ts";
import { byVerb, DELETE, READ, SECRET, SECRET_GROUP, WRITE } from "../cloud/verbs.ts";

const kafka = (names: string): string => names.replace(/\S+/g, "kafka-$& kafka-$&.sh");
const KAFKA_FLAGS = { "--bootstrap-server --zookeeper": "host", "--topic --group": "target" } as const;

export const queueCommands: CommandSpec[] = [
  {
    program: kafka("topics consumer-groups configs acls reassign-partitions log-dirs"),
    ...WRITE,
    flags: KAFKA_FLAGS,
    when: [
      { flag: "--delete --delete-offsets --remove", effect: "infra.delete" },
      { flag: "--create --alter --add --execute --cancel" },
      { flag: "--list --describe --dry-run --verify --generate --reset-offsets", effect: "infra.read" },
    ],
    examples: [
      ["kafka-topics.sh --list", "safe"],
      ["kafka-consumer-groups --reset-offsets --dry-run", "safe"],
      ["kafka-topics --delete --topic a", "dangerous", "infra.delete"],
    ],
  },
  {
    program: kafka("console-consumer get-offsets broker-api-versions"),
    ...READ,
    flags: KAFKA_FLAGS,
    when: [{ flag: "--group", effect: "infra.write", why: "moves a consumer group's offsets" }],
    examples: [["kafka-console-consumer.sh --topic a --from-beginning", "safe"]],
  },
  {
    program: kafka("console-producer leader-election"),
    ...WRITE,
    flags: KAFKA_FLAGS,
    examples: [["kafka-console-producer --topic a", "dangerous"]],
  },
  {
    program: kafka("delete-records streams-application-reset"),
    ...DELETE,
    flags: KAFKA_FLAGS,
    examples: [["kafka-delete-records.sh", "dangerous", "infra.delete"]],
  },
  {
    program: "kcat kafkacat",
    ...WRITE,
    flags: { "-b": "host", "-t": "target", "-f -o -c -p -X -G": "text" },
    when: [{ flag: "-L -C -Q", without: "-P -G", effect: "infra.read" }],
    examples: [
      ["kcat -b k -L", "safe"],
      ["kcat -b k -t a -P", "dangerous"],
    ],
  },
  {
    program: "rabbitmqctl rabbitmqadmin rabbitmq-diagnostics rabbitmq-plugins",
    flags: { "-n --node -p --vhost -H --host -u -V": "text" },
    subcommands: {
      "list list_* show status cluster_status ping check_* memory_breakdown alarms listeners": READ,
      "purge purge_* delete delete_* reset force_reset clear_*": DELETE,
      "export export_definitions": SECRET,
      "*": WRITE,
    },
    examples: [
      ["rabbitmqctl list_queues name", "safe"],
      ["rabbitmqctl purge_queue a", "dangerous", "infra.delete"],
    ],
  },
  byVerb({
    program: "nats rpk pulsar-admin temporal tctl influx",
    flags: { "-s --server --address --brokers": "host", "-n --namespace --context --creds": "text" },
    verbs: {
      "report sub subscribe consume stats health ping count rtt": READ,
      "pub produce request req signal write seek": WRITE,
      "rmm trim-prefix": DELETE,
      "auth config": SECRET_GROUP,
    },
    examples: [
      ["nats stream info a", "safe"],
      ["nats stream purge a -f", "dangerous", "infra.delete"],
      ["temporal workflow signal -w a", "dangerous"],
    ],
  }),
  {
    program: "celery",
    flags: { "-A --app -b --broker": "text" },
    subcommands: { "inspect status report": READ, purge: DELETE, "call control worker beat multi": WRITE },
    examples: [
      ["celery -A a inspect active", "safe"],
      ["celery -A a purge -f", "dangerous", "infra.delete"],
    ],
  },
  byVerb({
    program: "airflow",
    verbs: {
      "clear clean": DELETE,
      "backfill unpause run test": WRITE,
      "connections variables": SECRET,
      "state check": READ,
    },
    examples: [
      ["airflow dags list", "safe"],
      ["airflow db reset -y", "dangerous", "infra.delete"],
    ],
  }),
];
