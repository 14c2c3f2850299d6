#include "api/formats/device/diagnosis.h"

#include <ctype.h>
#include <string.h>

#include "api/formats/writer.h"
#include "api/http/document.h"

enum { NAME_COLUMNS = 21, INDENT_COLUMNS = 6 + NAME_COLUMNS, LINE_COLUMNS = 100 };

static const struct {
    const char *word;
    const char *colour;
} VERDICTS[] = {
    [GPU_CHECK_SKIP] = {"skip", "\033[2m"},
    [GPU_CHECK_OK] = {"ok", "\033[32m"},
    [GPU_CHECK_WARN] = {"warn", "\033[33m"},
    [GPU_CHECK_FAIL] = {"fail", "\033[1;31m"},
};

char *api_diagnosis_json(const struct gpu_diagnosis *diagnosis)
{
    json_t *checks = json_array();
    for (const struct gpu_check *check = diagnosis->checks;
         check < diagnosis->checks + diagnosis->count; check++)
        json_array_append_new(checks,
                              json_pack("{s:s, s:s, s:o, s:o?}", "name", check->name, "status",
                                        VERDICTS[check->verdict].word, "detail",
                                        api_document_string(check->detail), "fix",
                                        check->fix[0] ? api_document_string(check->fix) : NULL));
    return api_document_print(
        json_pack("{s:s, s:o}", "status", VERDICTS[diagnosis->verdict].word, "checks", checks));
}

/* Paths, variables and names may hold bytes that are no UTF-8, or would steer a terminal. */
static void write_plain(FILE *out, const char *text, size_t length)
{
    json_t *if_utf8 = json_stringn(text, length);
    for (size_t index = 0; index < length; index++)
        fputc((isascii(text[index]) ? iscntrl(text[index]) : !if_utf8) ? '?' : text[index], out);
    json_decref(if_utf8);
}

static void write_wrapped(FILE *out, const char *text, int indent)
{
    for (size_t column = 0; *text;) {
        size_t length = strcspn(text, " ");
        if (column && (size_t)indent + column + length > LINE_COLUMNS) {
            fprintf(out, "\n%*s", indent, "");
            column = 0;
        } else if (column) {
            fputc(' ', out);
        }
        write_plain(out, text, length);
        column += length + 1;
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

/* A fix stays on one line, so that its command can be copied. */
static void write_finding(FILE *out, const struct gpu_check *check, int indent)
{
    write_wrapped(out, check->detail, indent);
    if (!check->fix[0])
        return;
    fprintf(out, "%*sFix: ", indent, "");
    write_plain(out, check->fix, strlen(check->fix));
    fputc('\n', out);
}

char *api_diagnosis_text(const struct gpu_diagnosis *diagnosis, bool in_colour)
{
    struct api_writer writer;
    if (!api_writer_start(&writer))
        return NULL;
    FILE *out = writer.out;
    const char *plain = in_colour ? "\033[0m" : "";
    const struct gpu_check *end = diagnosis->checks + diagnosis->count;
    for (const struct gpu_check *check = diagnosis->checks; check < end; check++) {
        if (check->verdict != GPU_CHECK_FAIL)
            continue;
        fprintf(out, "%sRoot cause: %s%s\n", in_colour ? VERDICTS[GPU_CHECK_FAIL].colour : "",
                check->name, plain);
        write_finding(out, check, 0);
    }
    if (diagnosis->verdict != GPU_CHECK_FAIL)
        fprintf(out, "CUDA works%s.\n",
                diagnosis->verdict == GPU_CHECK_WARN ? ", but see the warnings" : "");
    fputc('\n', out);
    for (const struct gpu_check *check = diagnosis->checks; check < end; check++) {
        fprintf(out, "%s%-4s%s  %-*s", in_colour ? VERDICTS[check->verdict].colour : "",
                VERDICTS[check->verdict].word, plain, NAME_COLUMNS, check->name);
        write_finding(out, check, INDENT_COLUMNS);
    }
    return api_writer_finish(&writer);
}
