global:
  scrape_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: holdpoint
    # A service's name resolves to each of its replicas.
    dns_sd_configs:
      - names: [classifier, policy, approvals, executor, audit, chat, gateway]
        type: A
        port: 9464
