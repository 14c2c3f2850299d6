#include "api/formats/signature.h"

#include <ctype.h>

#include "api/http/media.h"
#include "base/text.h"

enum { SAMPLE_BYTES = 256 };

#define MAGIC(literal) literal, sizeof(literal) - 1
#define CONVERT "gpuserve does not read those. Load it, and save each vector with numpy.save."
#define AS_TABLE                                                                                   \
    "Send it with no Content-Type to PUT /tables/NAME, or if it has one column to PUT "            \
    "/vectors/NAME. For a sum, save each vector with numpy.save."
#define UNPACK "Decompress it first."

const struct api_signature API_JSON_SIGNATURE = {"JSON text", "Send it as " API_TYPE_JSON ".",
                                                 false};
static const struct api_signature TEXT = {"lines of text, such as a CSV or numpy.savetxt file",
                                          AS_TABLE, true};
static const struct api_signature UTF16 = {"UTF-16 text", "Save it as JSON in UTF-8.", false};

static const struct {
    const char *magic;
    size_t magic_bytes;
    struct api_signature signature;
} SIGNATURES[] = {
    {MAGIC("PK\3\4"), {"a ZIP archive, such as an .npz, .xlsx or PyTorch file", AS_TABLE, true}},
    {MAGIC("\x1f\x8b\x08"), {"a gzip file", AS_TABLE, true}},
    {MAGIC("\x28\xb5\x2f\xfd"), {"a Zstandard file", AS_TABLE, true}},
    {MAGIC("\3757zXZ\0"), {"an xz file", UNPACK, false}},
    {MAGIC("BZh91AY"), {"a bzip2 file", UNPACK, false}},
    {MAGIC("PAR1"), {"a Parquet file", AS_TABLE, true}},
    {MAGIC("ARROW1"), {"an Arrow or Feather file", AS_TABLE, true}},
    {MAGIC("\x89HDF\r\n"), {"an HDF5 file", CONVERT, false}},
    {MAGIC("MATLAB "), {"a MATLAB file", CONVERT, false}},
    {MAGIC("SQLite format"), {"an SQLite database", CONVERT, false}},
    {MAGIC("\xd0\xcf\x11\xe0\xa1\xb1"), {"an .xls workbook", CONVERT, false}},
    {MAGIC("\x80\4\x95"), {"a Python pickle", CONVERT, false}},
    {MAGIC("\x80\5\x95"), {"a Python pickle", CONVERT, false}},
    {MAGIC("\x80\2cnumpy"), {"a Python pickle", CONVERT, false}},
    {MAGIC("\x89PNG"), {"a PNG image", CONVERT, false}},
    {MAGIC("\xff\xd8\xff\xe0"), {"a JPEG image", CONVERT, false}},
    {MAGIC("\xff\xd8\xff\xe1"), {"a JPEG image", CONVERT, false}},
    {MAGIC("II*\0"), {"a TIFF image", CONVERT, false}},
    {MAGIC("RIFF"), {"a RIFF file, such as a .wav", CONVERT, false}},
};

static bool is_ascii_text(char byte)
{
    return isprint((unsigned char)byte) || byte == '\t' || byte == '\n' || byte == '\r';
}

/* By its mark and two ASCII characters, since the mark alone starts one in 2^15 random vectors. */
static bool is_utf16(const char *body, size_t bytes)
{
    if (bytes < 6 || (memcmp(body, "\xff\xfe", 2) != 0 && memcmp(body, "\xfe\xff", 2) != 0))
        return false;
    size_t low = body[0] == '\xfe';
    return is_ascii_text(body[2 + low]) && !body[3 - low] && is_ascii_text(body[4 + low]) &&
           !body[5 - low];
}

static const struct api_signature *find_binary(const char *body, size_t bytes)
{
    for (size_t index = 0; index < COUNT_OF(SIGNATURES); index++) {
        if (bytes >= SIGNATURES[index].magic_bytes && body[0] == SIGNATURES[index].magic[0] &&
            memcmp(body, SIGNATURES[index].magic, SIGNATURES[index].magic_bytes) == 0)
            return &SIGNATURES[index].signature;
    }
    return is_utf16(body, bytes) ? &UTF16 : NULL;
}

static size_t mark_bytes(const char *body, size_t bytes)
{
    return bytes >= 3 && memcmp(body, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* A heading may have a few letters beyond ASCII. In raw numbers, half of the bytes are such. */
bool api_signature_is_text(const char *body, size_t bytes)
{
    bytes = size_min(bytes, SAMPLE_BYTES);
    size_t beyond_ascii = 0;
    for (size_t index = mark_bytes(body, bytes); index < bytes; index++) {
        if (body[index] & 0x80)
            beyond_ascii++;
        else if (!is_ascii_text(body[index]))
            return false;
    }
    return beyond_ascii <= bytes / 8;
}

/* Not all text counts: two float32 of 0.7 read "333?333?". */
static const struct api_signature *find_text(const char *body, size_t bytes)
{
    char sample[SAMPLE_BYTES + 1];
    *(char *)mempcpy(sample, body, size_min(bytes, SAMPLE_BYTES)) = '\0';
    const char *text = sample + mark_bytes(body, bytes);
    text += strspn(text, " \t\r\n");
    bool has_only_numbers = !text[strspn(text, "0123456789+-.eE,; \t\r\n[]")];
    bool has_lines = strpbrk(text, "\r\n") != NULL;
    if (strncmp(text, "{\"", 2) == 0 || (text[0] == '[' && (has_only_numbers || has_lines)))
        return &API_JSON_SIGNATURE;
    bool is_long_line = bytes >= SAMPLE_BYTES && strpbrk(text, ",;| \t");
    bool has_digits = strpbrk(text, "0123456789") != NULL;
    return is_long_line || (has_digits && (has_only_numbers || has_lines)) ? &TEXT : NULL;
}

const struct api_signature *api_signature_find(const char *body, size_t bytes)
{
    const struct api_signature *found = find_binary(body, bytes);
    return found || !bytes || !api_signature_is_text(body, bytes) ? found : find_text(body, bytes);
}

enum api_status api_signature_blame(const struct api_signature *signature,
                                    struct api_problem *problem)
{
    if (signature)
        TEXT_SET(problem->detail, "The body starts like %s. %s", signature->name,
                 signature->advice);
    return problem->status;
}

char *api_signature_warn(const struct api_signature *signature)
{
    char *text = NULL;
    return asprintf(&text,
                    "The body was read as raw numbers, but it starts like %s. If that is what it "
                    "is, the numbers are wrong. %s",
                    signature->name, signature->advice) < 0
               ? NULL
               : text;
}

static const char *skip_spaces(const char *text, const char *end)
{
    while (text < end && isspace((unsigned char)*text))
        text++;
    return text;
}

/* An array of objects, or one object after another. */
static bool has_records(const char *text, const char *end)
{
    const char *next = text + 1;
    if (*text == '{') {
        next = memchr(text, '\n', (size_t)(end - text));
        if (!next || (next[-1] != '}' && (next[-1] != '\r' || next[-2] != '}')))
            return false;
    }
    next = skip_spaces(next, end);
    return next < end && *next == '{';
}

/* Labels need have no digits, and may be in any script. */
static bool is_utf8_text(const char *text, const char *end)
{
    for (const char *next = text; next < end; next++) {
        bool follows_lead = next > text && (next[-1] & 0xc0) == 0xc0;
        bool continues = (*next & 0xc0) == 0x80;
        if (continues ? next == text || !(next[-1] & 0x80)
                      : follows_lead || !(*next & 0x80 || is_ascii_text(*next)))
            return false;
    }
    return true;
}

const struct api_signature *api_signature_find_table(const char *body, size_t bytes)
{
    static const struct api_signature RECORDS = {"JSON records", AS_TABLE, true};
    /* As raw numbers, its start is only -1 or NaN, so the table above leaves it out. */
    static const struct api_signature STREAM = {"an Arrow stream", AS_TABLE, true};
    if (bytes >= 4 && memcmp(body, "\xff\xff\xff\xff", 4) == 0)
        return &STREAM;
    const char *end = body + bytes;
    const char *text = skip_spaces(body + mark_bytes(body, bytes), end);
    if (text < end && (*text == '[' || *text == '{'))
        return has_records(text, end) ? &RECORDS : NULL;
    const struct api_signature *found = api_signature_find(body, bytes);
    if (found && found != &TEXT)
        return found->is_table ? found : NULL;
    const char *line_end = text;
    while (line_end < end && *line_end != '\n' && *line_end != '\r')
        line_end++;
    const char *second_line = skip_spaces(line_end, end);
    /* JSON below a comment would make a column of labels. */
    if (second_line == end || *second_line == '[' || *second_line == '{')
        return NULL;
    return found || is_utf8_text(text, text + size_min((size_t)(end - text), SAMPLE_BYTES)) ? &TEXT
                                                                                            : NULL;
}
