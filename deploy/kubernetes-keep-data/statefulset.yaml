apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gpuserve
spec:
  template:
    spec:
      securityContext:
        # fsGroup makes the volume writable. Without this, every start would visit every file.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: gpuserve
          env:
            # One level down, since the top of a volume belongs to root and may hold lost+found.
            - name: GPUSERVE_DATA_DIR
              value: /var/lib/gpuserve/data
          volumeMounts:
            - name: data
              mountPath: /var/lib/gpuserve
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
