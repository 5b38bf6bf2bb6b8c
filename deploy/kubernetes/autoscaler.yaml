apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: symbolserver
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: symbolserver}
  minReplicas: 2
  maxReplicas: 10
  # Not memory, which a cache fills by design.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # A replica that goes takes its warm cache with it.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
