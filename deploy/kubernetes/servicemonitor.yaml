apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: symbolserver
spec:
  # The alerts look for the job "symbolserver", whatever an overlay calls the Service.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: symbolserver}
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
