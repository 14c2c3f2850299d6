/* The bearer token. No message ever shows it. */
#pragma once

#include "config/source.h"

#define CONFIG_TOKEN_VARIABLE "GPUSERVE_TOKEN"

/* Fills the settings' token from their token file, or from `variable`, which may be NULL. */
bool config_token_load(struct config_settings *settings, const char *variable,
                       struct config_error *error);
