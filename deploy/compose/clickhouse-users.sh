#!/bin/bash
clickhouse-client --host 127.0.0.1 --user admin --password "$(cat /run/share/clickhouse-admin.password)" \
  --param_writer_password="$(cat /run/share/clickhouse-writer.password)" \
  --param_reader_password="$(cat /run/share/clickhouse-reader.password)" \
  --queries-file /etc/holdpoint/users.sql
