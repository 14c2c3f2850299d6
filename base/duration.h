/* Lengths of time, as settings and requests write them. Any thread. */
#pragma once

/* Reads a number and its unit, such as 1.5s or 10min, in milliseconds. Negative for other text. */
double base_duration_parse_ms(const char *text);
