#!/bin/sh
# Signs in to PostgreSQL with the address, user and password that it is given. It makes no database or schema.
set -eu
while [ $# -gt 0 ]; do
  case $1 in
    --ep) export PGHOST="$2" ;;
    -p) export PGPORT="$2" ;;
    -u) export PGUSER="$2" ;;
  esac
  shift
done
PGPASSWORD=$SQL_PASSWORD exec psql --command "SELECT 1"
