#!/bin/sh
# Signs in to PostgreSQL as Temporal's server would, and then runs the development server, on SQLite.
set -eu
PGPASSWORD=$POSTGRES_PWD psql --host "$POSTGRES_SEEDS" --port "$DB_PORT" --username "$POSTGRES_USER" \
  --command "SELECT 1"
test -r "$DYNAMIC_CONFIG_FILE_PATH"
exec temporal server start-dev --headless --ip "$BIND_ON_IP" \
  --db-filename /stand-in/temporal/temporal.db --sqlite-pragma journal_mode=WAL
