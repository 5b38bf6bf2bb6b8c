apiVersion: 1
providers:
  - {name: symbolserver, type: file, options: {path: /etc/grafana/dashboards}}
