# docker compose up                        the daemon, on localhost:8080
# docker compose --profile prometheus up   and Prometheus, on localhost:9090
name: gpuserve

services:
  gpuserve:
    image: gpuserve
    build: ..
    pull_policy: build
    environment:
      # Set a token before you publish the port beyond loopback. Once set, it is required.
      GPUSERVE_TOKEN: ${GPUSERVE_TOKEN:-}
      GPUSERVE_NO_AUTH: "true"
      # So that Prometheus needs no copy of the token.
      GPUSERVE_PUBLIC_METRICS: "true"
    ports: ["127.0.0.1:8080:8080"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # The daemon takes up to 30 seconds to answer the jobs in flight.
    stop_grace_period: 35s

  prometheus:
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

volumes:
  prometheus:
