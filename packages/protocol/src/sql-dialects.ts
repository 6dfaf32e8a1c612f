export const SQL_DIALECTS = ["postgres", "mysql", "sqlite", "clickhouse"] as const;
export type SqlDialect = (typeof SQL_DIALECTS)[number];
