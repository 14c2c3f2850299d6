# The manifests of ../kubernetes, with a volume for each pod's data. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
patches:
  - path: statefulset.yaml
