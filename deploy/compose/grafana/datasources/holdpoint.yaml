apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
  - name: ClickHouse
    type: grafana-clickhouse-datasource
    jsonData:
      host: clickhouse
      port: 8123
      protocol: http
      username: holdpoint_reader
      defaultDatabase: holdpoint
    secureJsonData:
      password: $__file{/run/share/clickhouse-reader.password}
