apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: symbolserver
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: symbolserver}
