/* The INI file. */
#pragma once

#include "config/source.h"

bool config_file_apply(const char *path, struct config_settings *settings,
                       struct config_error *error);
