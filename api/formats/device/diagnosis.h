/* The doctor's findings. The caller frees the result, which is NULL when out of memory. */
#pragma once

#include "gpu/doctor/verdict.h"

char *api_diagnosis_json(const struct gpu_diagnosis *diagnosis);
char *api_diagnosis_text(const struct gpu_diagnosis *diagnosis, bool in_colour);
