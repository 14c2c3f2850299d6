# Not a manifest: add this job to the cluster's Prometheus. That must be allowed to list and watch
# the pods of the namespace, and must mount a copy of the Secret gpuserve-token.
scrape_configs:
  - job_name: gpuserve
    authorization:
      credentials_file: /etc/prometheus/secrets/gpuserve-token/token
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [gpuserve]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=gpuserve
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: http
        action: keep
      # The name outlasts a rollout, and the address does not.
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: node
