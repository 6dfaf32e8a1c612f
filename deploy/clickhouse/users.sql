-- Run once as an administrator:
--   clickhouse-client --param_writer_password=... --param_reader_password=... --queries-file users.sql

-- The audit service. It has no source (FILE, URL, REMOTE and the like), so no query of its own reaches one.
CREATE USER IF NOT EXISTS holdpoint IDENTIFIED WITH sha256_password BY {writer_password:String};
GRANT SHOW, SELECT, INSERT, ALTER, CREATE, DROP, OPTIMIZE ON holdpoint.* TO holdpoint;
GRANT TABLE ENGINE ON MergeTree TO holdpoint;

-- Analysts and Grafana, whose plugin sets max_execution_time. CHANGEABLE_IN_READONLY needs
-- access_control_improvements.settings_constraints_replace_previous to be true in the server's configuration.
CREATE SETTINGS PROFILE IF NOT EXISTS holdpoint_reading
  SETTINGS readonly = 1, max_memory_usage = 2147483648, max_execution_time = 60 MIN 1 MAX 120 CHANGEABLE_IN_READONLY;
CREATE USER IF NOT EXISTS holdpoint_reader IDENTIFIED WITH sha256_password BY {reader_password:String}
  DEFAULT DATABASE holdpoint SETTINGS PROFILE holdpoint_reading;
GRANT SHOW, SELECT ON holdpoint.* TO holdpoint_reader;
