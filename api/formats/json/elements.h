/* Reads the elements of lifted arrays. */
#pragma once

#include "api/formats/json/outline.h"
#include "api/http/problem.h"
#include "gpu/dtype.h"

/* Converts a piece into its span's vector, and notes its first fault of each kind. Pieces may be
 * read on different threads at once. */
void api_json_piece_read(struct api_json_piece *piece, enum gpu_dtype dtype);

/* Says what is wrong with the element at the piece's `value_fault`, in the vector `name`. */
enum api_status api_json_piece_explain(const struct api_json_piece *piece, const char *name,
                                       enum gpu_dtype dtype, struct api_problem *problem);
