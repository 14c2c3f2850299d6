/* Applies the backend and device settings to the GPUs that were found. */
#pragma once

#include "config/settings.h"
#include "gpu/engine.h"

/* Fills in the options' back end and default device. A failure says why the GPU that was wanted
 * cannot be used, and leaves the other GPUs chosen, or else the CPU. */
MUST_CHECK enum gpu_status server_backend_choose(const struct config_settings *settings,
                                                 struct gpu_engine_options *options,
                                                 struct gpu_error *error);
