/**
 * Programs that send what their command line says, and run none of the project's code to decide it. Pulumi, CDK, Ansible,
 * migration tools and `npm publish` do run some, so their requests are judged one by one.
 */
const CLIENTS =
  `gh glab jira tea aws awslocal gcloud az gsutil bq rclone s3cmd s5cmd azcopy mc mcli restic vault bao op bw doctl hcloud
  linode-cli vultr-cli scw civo oci ibmcloud openstack exo yc eksctl kops clusterctl databricks kubectl oc kubecolor helm stern argocd
  argo flux velero tkn kn istioctl linkerd cmctl talosctl skopeo crane oras regctl cosign terraform tofu nomad consul psql pgcli
  pg_dump pg_dumpall pg_restore pg_isready createdb dropdb createuser dropuser vacuumdb reindexdb mysql mariadb mycli mysqldump
  mariadb-dump mysqlshow mysqladmin clickhouse clickhouse-client cockroach redis-cli valkey-cli mongosh mongo mongodump mongoexport
  mongorestore mongoimport etcdctl kcat rabbitmqadmin nats rpk temporal influx heroku fly flyctl pscale neonctl turso stripe
  sentry-cli twilio amtool logcli promtool ssh scp sftp rsync nc`.split(/\s+/);

export const isPlainClient = (program: string): boolean => CLIENTS.includes(program) || program.startsWith("kafka-");

/** The command says each of their requests. */
export const isWebClient = (program: string): boolean => /^(?:curl|wget|https?|xh)$/.test(program);

export const isResolver = (program: string): boolean => /^(?:dig|nslookup|host|drill)$/.test(program);

export const isPublisher = (program: string): boolean =>
  /^(?:npm|pnpm|yarn|bun|twine|uv|poetry|cargo|gem)$/.test(program);
