apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gpuserve
spec:
  maxUnavailable: 1
  # A pod with a broken GPU must not block the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuserve
