/* Judges the facts. It reads nothing but them. */
#pragma once

#include "gpu/doctor/facts.h"

/* In rising order of concern. */
enum gpu_verdict { GPU_CHECK_SKIP, GPU_CHECK_OK, GPU_CHECK_WARN, GPU_CHECK_FAIL };

enum { GPU_MAX_CHECKS = 24 };

struct gpu_check {
    const char *name;
    enum gpu_verdict verdict;
    char detail[2048]; /* what was seen */
    char fix[768];     /* "" if none is needed */
};

struct gpu_diagnosis {
    enum gpu_verdict verdict; /* the worst */
    struct gpu_check checks[GPU_MAX_CHECKS];
    size_t count;
};

void gpu_diagnose(const struct gpu_facts *facts, struct gpu_diagnosis *diagnosis);
