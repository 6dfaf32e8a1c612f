apiVersion: 1
providers:
  - name: Holdpoint
    type: file
    options:
      path: /etc/grafana/dashboards
