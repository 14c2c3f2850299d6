/* Not by jansson, which has no uint64 and would round an extreme. */
#include "api/tables/description.h"

#include "api/formats/json/charconv.h"
#include "api/formats/keeping.h"
#include "api/formats/writer.h"
#include "base/text.h"

static void write_string(const char *text, FILE *out)
{
    fputc('"', out);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else
            fputc(*text, out);
    }
    fputc('"', out);
}

static void write_column(const struct gpu_column *column, FILE *out)
{
    const struct gpu_vector *vector = column->vector;
    fputs("{\"name\": ", out);
    write_string(column->name, out);
    fprintf(out, ", \"kind\": \"%s\", \"dtype\": \"%s\", \"missing\": %zu",
            GPU_COLUMN_KIND_NAMES[vector->kind], gpu_dtype_name(vector->dtype), column->missing);
    for (size_t end = 0; end < 2; end++) {
        char text[2 * API_FLOAT_TEXT_SCRATCH_BYTES] = "null";
        if (!vector->labels && column->missing < vector->length)
            api_charconv_write(column->extremes_dtype, &column->extremes[end], 1, text)[-1] = '\0';
        fprintf(out, ", \"%s\": %s", end ? "max" : "min", text);
    }
    if (vector->labels)
        fprintf(out, ", \"label_count\": %zu", vector->labels->count);
    fputs(vector->is_condition ? ", \"condition\": true}" : "}", out);
}

void api_table_description_write(const struct api_table_description *description,
                                 const char *indent, FILE *out)
{
    const struct gpu_table *table = description->table;
    fprintf(out, "{\n%s  \"name\": \"%s\",\n%s  \"rows\": %zu,\n%s  \"bytes\": %zu,\n", indent,
            description->name, indent, table->rows, indent, gpu_table_bytes(table));
    if (gpu_engine_is_cpu(description->engine))
        fprintf(out, "%s  \"device\": null", indent);
    else
        fprintf(out, "%s  \"device\": %d", indent, table->heap->device);
    struct api_keeping keeping = api_keeping_of_table(table);
    keeping.is_durable &= !description->overtaken;
    char line_start[16];
    TEXT_SET(line_start, "\n%s  ", indent);
    fprintf(out, "%s,\n", api_keeping_print(keeping, line_start).text);
    if (description->overtaken)
        fprintf(out, "%s  \"stored\": false,\n", indent);
    fprintf(out, "%s  \"columns\": [", indent);
    for (size_t index = 0; index < table->column_count; index++) {
        fprintf(out, "%s\n%s    ", index ? "," : "", indent);
        write_column(&table->columns[index], out);
    }
    fprintf(out, "\n%s  ],\n%s  \"warnings\": [", indent, indent);
    size_t count = table->warning_count + (description->overtaken != NULL);
    for (size_t index = 0; index < count; index++) {
        fprintf(out, "%s\n%s    ", index ? "," : "", indent);
        write_string(index < table->warning_count ? table->warnings[index] : description->overtaken,
                     out);
    }
    if (count > 0)
        fprintf(out, "\n%s  ", indent);
    fprintf(out, "]\n%s}", indent);
}

char *api_table_description_print(const struct api_table_description *description)
{
    struct api_writer writer;
    if (!api_writer_start(&writer))
        return NULL;
    api_table_description_write(description, "", writer.out);
    fputc('\n', writer.out);
    return api_writer_finish(&writer);
}
