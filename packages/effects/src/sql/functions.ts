import type { SqlDialect } from "#protocol";
import { admin, type Finding } from "./finding.ts";

/** Built-in functions that only compute or look. A `*` stands for any ending. */
const COMPUTING = `
  count sum avg min max total every any_value bit_* bool_and bool_or stddev* std var_* variance corr covar_* regr_* mode median
  percentile_* percent_rank cume_dist rank dense_rank row_number ntile lag lead first_value last_value nth_value grouping
  group_concat string_agg string_to_* listagg xmlagg range_agg array_* cardinality unnest generate_series generate_subscripts
  abs ceil ceiling floor round trunc truncate sign mod div power pow sqrt cbrt exp ln log log2 log10 pi degrees radians gcd lcm
  sin cos tan cot asin acos atan atan2 sinh cosh tanh factorial scale trim_scale width_bucket random random_normal rand conv crc32
  length char_length character_length octet_length lower upper lcase ucase initcap concat concat_ws substr substring
  substring_index mid left right trim ltrim rtrim btrim lpad rpad repeat replace reverse translate overlay position strpos locate
  instr insert split_part starts_with format ascii chr char ord space soundex strcmp field elt find_in_set quote quote_* regexp_*
  like_escape similar_to_escape normalize unaccent similarity word_similarity levenshtein encode decode convert convert_from
  convert_to convert_tz hex unhex bin oct to_base64 from_base64 md5 sha sha1 sha2 sha224 sha256 sha384 sha512 digest hmac crypt
  gen_salt hashtext get_byte get_bit gen_random_* uuid uuid_* uuidv4 uuidv7 bin_to_uuid charset collation match
  if iif ifnull isnull nullif nvl num_nulls num_nonnulls values text int4 int8 float8 bool typeof
  now age date time timestamp timestamptz timezone extract overlaps isfinite date_* datediff dateadd timediff timestampdiff
  timestampadd time_format time_to_sec time_bucket* sec_to_time str_to_date from_unixtime from_days unix_timestamp utc_* curdate
  curtime sysdate adddate subdate addtime subtime last_day makedate maketime year yearweek quarter month monthname week weekday
  weekofyear day dayname dayofmonth dayofweek dayofyear hour minute second microsecond period_diff strftime datetime julianday
  make_date make_time make_timestamp make_timestamptz make_interval justify_* clock_timestamp statement_timestamp
  transaction_timestamp timeofday to_char to_date to_number to_timestamp to_hex to_days to_seconds to_json to_jsonb to_reg*
  to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank* ts_headline setweight
  json_* jsonb_* row_to_json xpath* hstore akeys avals enum_range enum_first enum_last daterange tsrange tstzrange int4range
  int8range numrange isempty lower_inc upper_inc point host network masklen family inet_* inet6_* st_* postgis_version
  postgis_full_version cosine_distance l2_distance vector_dims version database schema current_* session_user system_user
  connection_id last_insert_id found_rows row_count currval lastval format_type format_bytes format_pico_time obj_description
  col_description shobj_description has_table_privilege has_schema_privilege has_database_privilege has_column_privilege
  has_function_privilege has_sequence_privilege aclexplode txid_current* mxid_age pgstattuple* pgstatindex sleep pg_sleep*
  pg_get_* pg_stat_get_* pg_is_* pg_current_* pg_last_* pg_size_* pg_typeof pg_has_role pg_backend_pid pg_blocking_pids
  pg_database_size pg_relation_* pg_total_relation_size pg_table_* pg_indexes_size pg_tablespace_* pg_column_size pg_partition_*
  pg_postmaster_start_time pg_conf_load_time pg_wal_lsn_diff pg_walfile_name pg_encoding_to_char pg_client_encoding pg_control_*
  pg_input_is_valid pg_collation_for pg_ls_waldir`;

const computing = new Set(COMPUTING.trim().split(/\s+/));

function onlyComputes(name: string): boolean {
  if (computing.has(name)) return true;
  for (let end = 2; end <= Math.min(name.length, 24); end++) if (computing.has(`${name.slice(0, end)}*`)) return true;
  return false;
}

const READS_FILE = /^(?:readfile|fsdir|zipfile|file|read_(?:csv|json|ndjson|parquet|text|blob|xlsx)(?:_auto)?)$/;

const ACTING: [RegExp, Finding][] = [
  [/^(?:nextval|setval)$/, { does: "write", why: "moves a sequence" }],
  [/^pg_(?:terminate|cancel)_backend$/, admin("ends other sessions' work")],
  [
    /^(?:pg_read_(?:binary_)?file|pg_ls_dir|lo_import|load_file|filecluster|catboostevaluate)$/,
    { does: "secret", why: "reads files on the database server" },
  ],
  [
    /^(?:load_extension|edit|eval|fts3_tokenizer|executable\w*|sys_exec|sys_eval)$/,
    admin("runs code that is not shown"),
  ],
  [
    /^(?:dblink\w*|url|remote|remotesecure|s3|gcs|oss|cosn|hdfs|(?:url|s3|hdfs)cluster|azureblob\w+|iceberg\w*|deltalake\w*|hudi\w*|mysql|postgresql|mongodb|redis|sqlite|jdbc|odbc)$/,
    admin("makes the database contact another system"),
  ],
];

/** What a call does beyond computing a value. `literal` is its first argument, where that is constant text. */
export function judgeCall(path: string[], literal: string | undefined, dialect: SqlDialect): Finding | undefined {
  const name = (path.at(-1) ?? "").toLowerCase();
  if (name === "writefile") return { does: "write-file", path: literal };
  if (READS_FILE.test(name) && dialect !== "postgres" && dialect !== "mysql")
    return { does: "read-file", path: literal };
  const acting = ACTING.find(([pattern]) => pattern.test(name));
  if (acting) return acting[1];
  // Functions that users define in SQLite or ClickHouse cannot write.
  if (dialect === "sqlite" || dialect === "clickhouse") return undefined;
  const isBuiltIn = path.length === 1 || path[0] === "pg_catalog" || path[0] === "sys";
  return isBuiltIn && onlyComputes(name) ? undefined : admin(`calls ${path.join(".")}(), which may change anything`);
}
