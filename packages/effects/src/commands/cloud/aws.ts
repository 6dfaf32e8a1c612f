import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { SECRET_OBJECT, TRANSFER } from "./buckets.ts";
import { DELETE, LOCAL, READ, SECRET, SESSION, SIGN_IN, type Table, unlessPreview, WRITE } from "./verbs.ts";

const OPERATIONS: Table = {
  "get-*secret-value batch-get-secret-value get-*password* get-login describe-user-pool-client get-*token get-*credentials* get-*access-details get-open-id-token* assume-role* create-access-key create-token decrypt generate-data-key* generate-db-auth-token export-certificate list-api-keys get-*-secret get-*key-pair get-*private-key* get-relational-database-master-user-password":
    SECRET,
  "get-parameter get-parameters get-parameters-by-path get-parameter-history get-api-key get-api-keys": {
    ...READ,
    when: [
      { flag: "--with-decryption --include-value --include-values", effect: "secret.read" },
      { flag: "--name", value: SECRET_OBJECT, effect: "secret.read" },
    ],
  },
  "get-account-password-policy describe-* list-* get-* head-* batch-get-* batch-describe-* search-* lookup-* filter-* simulate-* validate-* estimate-* detect-stack-* test-dns-answer decode-authorization-message download-db-log-file-portion discover-instances generate-credential-report select-* check-* query scan search tail wait help":
    READ,
  "delete-* terminate-* remove-* purge-* deregister-* batch-delete-* admin-delete-* release-* schedule-key-deletion close-account":
    DELETE,
  "start-session execute-command send-command ssh": SESSION,
  "*": WRITE,
};

const service = (own: Table): CommandNode => ({ subcommands: { ...OPERATIONS, ...own } });

export const aws: CommandSpec = {
  program: "aws awslocal",
  actsOn: "cloudProfile",
  abbreviates: true,
  flags: {
    "--profile --region --output --query --color --ca-bundle --cli-read-timeout --cli-connect-timeout --cli-binary-format --exclude --include --acl --sse --storage-class --content-type --cache-control --filters --key":
      "text",
    "--endpoint-url": "host",
    "--bucket --instance-ids --function-name --table-name --stack-name --db-instance-identifier --cluster --name --secret-id --user-name --role-name":
      "target",
  },
  subcommands: {
    s3: {
      subcommands: {
        "ls help": READ,
        "cp mv sync": TRANSFER,
        "rm rb": unlessPreview(DELETE, "--dryrun"),
        "mb website": WRITE,
        presign: SECRET,
      },
    },
    s3api: service({
      "get-object": {
        effect: "infra.read",
        operands: "write",
        when: [{ flag: "--key", value: SECRET_OBJECT, effect: "secret.read" }],
      },
    }),
    ec2: service({
      "describe-instance-attribute": { ...READ, when: [{ operand: "userData", effect: "secret.read" }] },
      "terminate-instances": unlessPreview(DELETE, "--dry-run"),
      "run-instances start-instances stop-instances": unlessPreview(WRITE, "--dry-run"),
    }),
    glue: service({ "get-connection get-connections": unlessPreview(SECRET, "--hide-password") }),
    logs: service({ "start-query stop-query start-live-tail": READ }),
    athena: service({ "start-query-execution": { flags: { "--query-string": "sql" }, effect: "infra.read" } }),
    eks: service({ "update-kubeconfig": SIGN_IN }),
    configure: {
      ...SIGN_IN,
      subcommands: {
        "list list-profiles": LOCAL,
        get: { ...LOCAL, when: [{ operand: ".*(?:secret|token).*", effect: "secret.read" }] },
        "export-credentials": SECRET,
      },
    },
    "*": service({ "login logout": SIGN_IN }),
  },
  examples: [
    ["aws --region eu-west-1 logs tail /app --follow", "safe"],
    ["aws ssm get-parameter --name /a", "safe"],
    ["aws ssm get-parameter --name /a --with-decryption", "dangerous", "secret.read"],
    ["aws ecr get-login-password", "dangerous", "secret.read"],
    ["aws iam get-account-password-policy", "safe"],
    ["aws logs delete-log-group --log-group-name list-a", "dangerous", "infra.delete"],
    ["aws ec2 terminate-instances --dry-run --no-dry-run", "dangerous", "infra.delete"],
    ["aws s3 cp s3://a/b.csv /tmp/b.csv", "warning"],
    ["aws s3 sync . s3://a --delete --dryrun", "safe"],
    ["aws s3 sync . s3://a --delete", "dangerous", "infra.delete"],
    ["aws s3 cp s3://a/.env -", "dangerous", "secret.read"],
    ["aws athena start-query-execution --query-string 'DROP TABLE t'", "dangerous", "database.schema"],
  ],
};
