# Any pod that is ready, for jobs that use no resident vector.
apiVersion: v1
kind: Service
metadata:
  name: gpuserve
spec:
  selector:
    app.kubernetes.io/name: gpuserve
  ports:
    - name: http
      port: 8080
      targetPort: http
---
# One pod by its name, as gpuserve-0.gpuserve-pods.
apiVersion: v1
kind: Service
metadata:
  name: gpuserve-pods
spec:
  clusterIP: None
  # A pod that is not ready still gives its vectors and its /doctor.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gpuserve
  ports:
    - name: http
      port: 8080
      targetPort: http
