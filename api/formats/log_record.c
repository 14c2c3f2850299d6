#include "api/formats/log_record.h"

#include "api/http/document.h"

char *api_log_record(const char *time, const char *level, const char *message)
{
    json_t *record = json_pack("{s:s, s:s, s:o}", "time", time, "level", level, "message",
                               api_document_string(message));
    char *line = json_dumps(record, JSON_COMPACT);
    json_decref(record);
    return line;
}
