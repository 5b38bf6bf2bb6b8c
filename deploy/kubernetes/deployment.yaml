apiVersion: apps/v1
kind: Deployment
metadata:
  name: symbolserver
spec:
  # The autoscaler owns the number of replicas.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      serviceAccountName: symbolserver
      # Or Kubernetes would set variables of its own that begin as ours do.
      enableServiceLinks: false
      # The drain delay, the timeout, and time to write the last reply.
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: symbolserver}
      containers:
        - name: symbolserver
          image: symbolserver
          args: [serve, "--listen=:8080", --cache-dir=/var/cache/symbolserver]
          envFrom:
            - configMapRef: {name: symbolserver}
            # The tokens, and the bucket's keys unless the service account has a role.
            - secretRef: {name: symbolserver}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            # No CPU limit: an index is built on every core, and throttling would stall warm requests.
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 32Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/symbolserver}
      volumes:
        # The disk budget, and room for the largest upload beside files that are in use.
        - name: cache
          emptyDir: {sizeLimit: 32Gi}
