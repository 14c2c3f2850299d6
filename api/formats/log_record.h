/* A log line for collectors. */
#pragma once

/* One JSON object with no line break, which the caller frees. NULL when out of memory. */
char *api_log_record(const char *time, const char *level, const char *message);
