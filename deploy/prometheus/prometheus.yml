# Scrapes a Holdpoint that was started with HOLDPOINT_METRICS_PORT=9464. List one target for each process.
global:
  scrape_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: holdpoint
    static_configs:
      - targets: ["127.0.0.1:9464"]
