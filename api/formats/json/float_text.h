/* Prints everyday float32 values, several times faster than to_chars and with the same text. */
#pragma once

enum { API_FLOAT_TEXT_SCRATCH_BYTES = 32 };

/* Writes the fewest digits that read back to `value`, with no exponent, and returns their end. It
 * may overwrite the scratch bytes from `out` on. Returns NULL for a power of two, and for a
 * magnitude that is not from 1e-4 up to 2^24. */
char *api_float_text_write(float value, char *out);
