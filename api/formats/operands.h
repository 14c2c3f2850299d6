/* A job's vectors on the host, as every wire format reads them. The result is written from `a`. */
#pragma once

#include "api/formats/shape.h"
#include "api/formats/signature.h"
#include "api/memory.h"
#include "base/task_runner.h"
#include "gpu/dtype.h"
#include "gpu/labels.h"

/* One of the two vectors of a sum, as it came. */
struct api_addend {
    enum gpu_dtype dtype;
    size_t length;
    bool is_big_endian;
    bool is_in_fortran_order;
    struct api_reference *reference; /* or NULL if it is in the operands' buffer */
};

struct api_operands {
    struct gpu_buffer buffer;
    size_t a_offset;
    size_t b_offset;
    size_t length;
    enum gpu_dtype dtype;
    struct gpu_labels *labels; /* of a result that is a category, or NULL; the job holds them */
    bool is_scalar;
    bool has_dtype;
    char device[64]; /* as the body names it; empty if it does not */
    struct api_shape shape;
    struct api_addend a;
    struct api_addend b;
    const struct api_signature *resembles; /* for a raw body: another format, or NULL */
    struct api_shared_folder *shared;      /* in which references are sought, or NULL */
    struct api_reference *references;      /* a list of inputs; the job owns these and the next */
    struct api_reference *into;            /* or NULL */
};

static inline size_t api_operands_vector_bytes(const struct api_operands *operands)
{
    return operands->length * gpu_dtype_bytes(operands->dtype);
}

/* In the operands' buffer. */
static inline size_t api_addend_bytes(const struct api_addend *addend)
{
    return addend->reference ? 0 : addend->length * gpu_dtype_bytes(addend->dtype);
}

/* What a conversion may draw on. With no runner it stays on the calling thread. */
struct api_codec {
    const struct api_memory *memory;
    struct base_task_runner *runner;
};

/* Each place that states a dtype goes through these, so that two that disagree are caught. */
MUST_CHECK enum api_status api_operands_set_dtype(struct api_operands *operands,
                                                  enum gpu_dtype dtype,
                                                  struct api_problem *problem);
MUST_CHECK enum api_status api_operands_name_dtype(struct api_operands *operands, const char *name,
                                                   struct api_problem *problem);

/* For a format with no shape of its own. */
void api_operands_set_length(struct api_operands *operands, size_t length);

/* Whether both addends are aligned and normal, as a worker needs them. */
bool api_operands_are_arranged(const struct api_operands *operands);

/* Makes them so, in place. */
void api_operands_arrange(struct api_operands *operands);

/* Makes aligned elements little-endian, and a bool that is not 0 a 1, as NumPy reads it. */
void api_elements_normalise(void *elements, size_t length, enum gpu_dtype dtype,
                            bool is_big_endian);
