# Not a Deployment, for two reasons. Each pod has a lasting name, by which a client finds its
# resident vectors. And a rollout ends a pod before it starts the next, so it needs no spare GPU.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gpuserve
spec:
  replicas: 2
  serviceName: gpuserve-pods
  # A pod that waits for a GPU does not keep the others from starting.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuserve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuserve
    spec:
      automountServiceAccountToken: false
      # Or the Services would add GPUSERVE_PORT and other variables that are no settings.
      enableServiceLinks: false
      # stop-delay, and then up to 30 seconds for the jobs in flight.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: gpuserve
          image: gpuserve
          env:
            - name: GPUSERVE_BACKEND
              value: cuda
            - name: GPUSERVE_LISTEN
              value: 0.0.0.0:8080
            - name: GPUSERVE_TOKEN_FILE
              value: /run/secrets/gpuserve/token
            # Jobs keep coming until every node has heard that the pod is going.
            - name: GPUSERVE_STOP_DELAY
              value: 10s
            - name: GPUSERVE_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests:
              cpu: "2"
              memory: 8Gi
            limits:
              # Jobs in flight may hold a quarter of this.
              memory: 8Gi
              nvidia.com/gpu: 1
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          # Waits out the minute that the daemon may take to restart itself after a GPU fault.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 8
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: token
              mountPath: /run/secrets/gpuserve
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: gpuserve-token
            defaultMode: 288  # 0440
