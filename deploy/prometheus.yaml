# For the Prometheus of compose.yaml.
scrape_configs:
  - job_name: gpuserve
    scrape_interval: 5s
    static_configs:
      - targets: ["gpuserve:8080"]
