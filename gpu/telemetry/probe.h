/* Takes samples of one CUDA device through NVML. The sampler's thread alone. */
#pragma once

#include "gpu/telemetry/nvml.h"
#include "gpu/telemetry/sample.h"

struct gpu_probe {
    char uuid[48];
    struct gpu_nvml_card *instance; /* the card, or its MIG instance; NULL until it is found */
    struct gpu_nvml_card *card;
    struct gpu_nvml_event_set *events;
    int events_status;
    int64_t xid_count;
    struct gpu_sample sample;
};

/* The first sample has no readings, and says that NVML has not answered. */
void gpu_probe_init(struct gpu_probe *probe, const char *uuid);
void gpu_probe_fini(struct gpu_probe *probe, const struct gpu_nvml *nvml);

/* Replaces `probe->sample`. */
void gpu_probe_read(struct gpu_probe *probe, const struct gpu_nvml *nvml);
