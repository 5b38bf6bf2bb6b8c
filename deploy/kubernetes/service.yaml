apiVersion: v1
kind: Service
metadata:
  name: symbolserver
spec:
  ports:
    - {name: http, port: 80, targetPort: http}
