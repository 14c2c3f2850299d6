/* Tells files that are not vectors by their first bytes, so that a reply can name them. */
#pragma once

#include <stdbool.h>

#include "api/http/problem.h"

struct api_signature {
    const char *name;   /* as in "The body starts like ..." */
    const char *advice; /* a sentence */
    bool is_table;      /* the importer may be able to read it */
};

extern const struct api_signature API_JSON_SIGNATURE;

/* NULL for any other body. These two read only its start. */
const struct api_signature *api_signature_find(const char *body, size_t bytes);
bool api_signature_is_text(const char *body, size_t bytes);

/* For a body that cannot be raw numbers: the file of columns that it starts like, or NULL. A JSON
 * vector is none. */
const struct api_signature *api_signature_find_table(const char *body, size_t bytes);

/* For a body that has been refused: gives its format as the cause, unless that is NULL. Returns the
 * problem's status. */
enum api_status api_signature_blame(const struct api_signature *signature,
                                    struct api_problem *problem);

/* For a raw body that was read as numbers all the same. The caller frees the text, which is ASCII,
 * or NULL when out of memory. */
char *api_signature_warn(const struct api_signature *signature);
