/* The JSON reader against jansson, which reads the whole text. */
#include <fcntl.h>
#include <unistd.h>

#include "api/formats/json/elements.h"
#include "api/formats/json/reference.h"
#include "api/formats/json/rounding.h"
#include "api/formats/json/vectors.h"
#include "api/shared/reference.h"
#include "base/file.h"
#include "tests/fuzz/fuzz.h"

enum { FLAGS = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES };

/* The shared folder has two files, x and y.npy, and each holds this. */
static const char NPY[128] =
    "\x93NUMPY\1\0\x36\0{'descr':'<i2','fortran_order':False,'shape':(4,8,)} \n";
static const char *const FILE_NAMES[] = {"x", "y.npy"};
enum { NPY_OFFSET = 64, NPY_LENGTH = 32 };
static struct api_shared_folder *folder;

static void remove_folder(void)
{
    for (size_t index = 0; index < COUNT_OF(FILE_NAMES); index++)
        unlinkat(folder->fd, FILE_NAMES[index], 0);
    rmdir(folder->path);
}

static void make_folder(void)
{
    char path[] = P_tmpdir "/gpuserve-fuzz-XXXXXX";
    REQUIRE(mkdtemp(path));
    folder = api_shared_folder_create(path, &GPU_CPU_BACKEND, 0);
    REQUIRE(folder && atexit(remove_folder) == 0);
    for (size_t index = 0; index < COUNT_OF(FILE_NAMES); index++) {
        int fd = openat(folder->fd, FILE_NAMES[index], O_WRONLY | O_CREAT, 0600);
        REQUIRE(fd >= 0 && base_file_write(fd, 0, NPY, sizeof NPY) == 0);
        close(fd);
    }
}

/* It is what the text states, or else what the header does, and lies within its file. */
static void require_same_reference(const json_t *sent, const struct api_reference *reference)
{
    const char *name;
    const char *dtype = "int16";
    double offset = NPY_OFFSET;
    double length = NPY_LENGTH;
    REQUIRE(json_unpack((json_t *)sent, "{s:s, s?s, s?f, s?f !}", "shared", &name, "dtype", &dtype,
                        "offset", &offset, "length", &length) == 0);
    REQUIRE(strcmp(name, FILE_NAMES[0]) == 0 || strcmp(name, FILE_NAMES[1]) == 0);
    REQUIRE(strcmp(name, reference->name) == 0);
    REQUIRE(strcmp(dtype, gpu_dtype_name(reference->dtype)) == 0);
    REQUIRE(offset == (double)reference->offset && length == (double)reference->length);
    REQUIRE(offset + length * (double)gpu_dtype_bytes(reference->dtype) <= sizeof NPY);
}

static void release(struct api_operands *operands)
{
    gpu_buffer_release(&operands->buffer);
    api_references_destroy(operands->references);
    api_references_destroy(operands->into);
    operands->references = operands->into = NULL;
}

static bool is_number_array(const json_t *array)
{
    size_t numbers = 0;
    while (json_is_real(json_array_get(array, numbers)))
        numbers++;
    return json_is_array(array) && numbers == json_array_size(array);
}

/* An array, a stringified typed array, a bare number or a reference. */
static void require_same(json_t *sent, const struct api_addend *addend, const char *elements)
{
    if (addend->reference) {
        require_same_reference(sent, addend->reference);
        return;
    }
    size_t length = json_array_size(sent) + json_object_size(sent);
    REQUIRE(addend->length == (json_is_array(sent) || json_is_object(sent) ? length : 1));
    for (size_t index = 0; index < addend->length; index++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", index);
        const json_t *value = json_is_array(sent)    ? json_array_get(sent, index)
                              : json_is_object(sent) ? json_object_get(sent, key)
                                                     : sent;
        double theirs = json_real_value(value);
        REQUIRE(value);
        if (json_is_boolean(value))
            REQUIRE(addend->dtype == GPU_BOOL && elements[index] == json_is_true(value));
        else if (json_is_real(value) && addend->dtype == GPU_FLOAT64)
            REQUIRE(memcmp(elements + index * sizeof theirs, (char *)&theirs, sizeof theirs) == 0);
    }
}

static void compare(const char *text, size_t bytes, enum api_status status,
                    const struct api_operands *operands)
{
    /* Those are what gpuserve takes beyond JSON, and what jansson takes beyond it. */
    if (strstr(text, "NaN") || strstr(text, "Infinity") || text[0] == '\xef' ||
        strlen(text) < bytes)
        return;
    json_t *root = json_loadb(text, bytes, FLAGS, NULL);
    json_t *a = json_object_get(root, "a");
    json_t *b = json_object_get(root, "b");
    REQUIRE(root ? status != API_INVALID_JSON : status != API_OK);
    bool is_addable = json_array_size(a) == json_array_size(b) || json_array_size(a) == 1 ||
                      json_array_size(b) == 1;
    if (json_object_size(root) == 2 && is_number_array(a) && is_number_array(b))
        REQUIRE(status == (is_addable ? API_OK : API_LENGTH_MISMATCH));
    if (!status) {
        require_same(a, &operands->a, operands->buffer.data);
        require_same(b, &operands->b, operands->buffer.data + operands->b_offset);
        const json_t *into = json_object_get(root, "into");
        REQUIRE(!operands->into == (!into || json_is_null(into)));
        if (operands->into)
            require_same_reference(into, operands->into);
    }
    json_decref(root);
}

/* What POST /compute relies on: every input is lifted, no expression is, and an array fits the
 * dtype that it is given. */
static enum api_status place_inputs(struct api_json_body *body, json_t *root)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(root, "inputs"), key, value) {
        struct api_json_span *span = api_json_body_span(body, value);
        REQUIRE(span && span < body->outline->spans + body->outline->span_count);
        enum api_status status = api_json_read_reference(body, key, span);
        if (status)
            return status;
        if (span->reference)
            continue;
        if (span->scalar_end)
            api_json_scalar_read(span);
        enum gpu_dtype natural = api_json_body_natural_dtype(body, span);
        REQUIRE(natural == GPU_BOOL || api_json_body_span_fits(body, span, natural));
        REQUIRE(natural != GPU_BOOL || api_json_span_is_logical(span));
    }
    json_object_foreach (json_object_get(root, "let"), key, value) {
        const struct api_json_span *span = api_json_body_span(body, value);
        REQUIRE(!span || !span->scalar_end);
    }
    json_t *into = json_object_get(root, "into");
    return into ? api_json_read_into(body, into) : API_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static struct api_memory memory = {NULL, 64 * MIB, 64 * MIB};
    static const struct api_json_form TWO_LEVELS = {"{}", 2, "", {"inputs"}};
    if (!memory.pool) {
        memory.pool = gpu_pool_create(&GPU_CPU_BACKEND, 64 * MIB);
        make_folder();
    }
    const struct api_codec codec = {&memory, NULL};
    char *text = copy_input(data, bytes, GPU_BUFFER_SLACK_BYTES);
    struct api_problem problem;

    struct api_operands pair = {.shared = folder};
    compare(text, bytes, api_json_read_pair(text, bytes, 1 + bytes % 200, &codec, &pair, &problem),
            &pair);
    /* Otherwise an HTTP thread would have opened the file. */
    REQUIRE(!(pair.references || pair.into) || api_json_may_have_reference(text, bytes));
    release(&pair);

    struct api_operands single = {
        .dtype = (enum gpu_dtype)(bytes % GPU_DTYPE_COUNT), .has_dtype = true, .shared = folder};
    if (api_json_read_vector(text, bytes, "x", &codec, &single, &problem))
        REQUIRE(problem.detail[0]);
    release(&single);
    size_t digit_count = 0;
    const char *digits = api_json_find_rounded(text, &(double){0x1p53}, 1, &digit_count);
    REQUIRE(!digits || (digit_count > 15 && strspn(digits, "0123456789") == digit_count));

    struct api_json_body body = {&TWO_LEVELS, place_inputs, NULL, &codec, &single, &problem, NULL};
    if (api_json_body_read(&body, text, bytes, 16))
        REQUIRE(problem.detail[0]);
    release(&single);
    free(text);
    return 0;
}
