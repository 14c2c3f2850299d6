# See docs/fleet.md, which also has the command that makes the Secret gpuserve-token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpuserve
resources:
  - namespace.yaml
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
images:
  - name: gpuserve
    # Where you pushed the image.
    newName: gpuserve
    newTag: latest
