# Keeps vectors and tables across restarts, in the volume gpuserve_data:
#   docker compose -f compose.yaml -f compose.keep-data.yaml up
services:
  gpuserve:
    environment:
      GPUSERVE_DATA_DIR: /var/lib/gpuserve
    # A new volume takes its owner from the image's folder at this path.
    volumes:
      - data:/var/lib/gpuserve

volumes:
  data:
