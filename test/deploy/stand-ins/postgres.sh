# Starts as root to read the password, as the maker's image does. The volume also keeps the Temporal stand-in's file.
set -eu
volume=/var/lib/postgresql/data
as_postgres="setpriv --reuid postgres --regid postgres --clear-groups"
if [ ! -d $volume/cluster ]; then
  install -o postgres -m 600 "$POSTGRES_PASSWORD_FILE" /tmp/password
  $as_postgres initdb --username "$POSTGRES_USER" --pwfile /tmp/password $volume/cluster
  echo "CREATE DATABASE $POSTGRES_USER" | $as_postgres postgres --single -D $volume/cluster postgres
  echo "host all all all scram-sha-256" >> $volume/cluster/pg_hba.conf
  install -d -o 1000 -g 1000 $volume/temporal
fi
exec $as_postgres postgres -D $volume/cluster -h '*'
