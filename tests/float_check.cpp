#include "tests/float_check.h"

#include <charconv>
#include <string_view>

#include "api/formats/json/charconv.h"
extern "C" {
#include "api/formats/json/number.h"
}

bool is_printed_well(float value)
{
    char text[64] = "";
    const char *end = api_charconv_write(GPU_FLOAT32, &value, 1, text) - 1;
    const char *cursor = text;
    float ours = 0;
    double wide = 0;
    std::from_chars(text, end, wide);
    if (api_number_read(&cursor, false, GPU_FLOAT32, &ours) != API_NUMBER_OK || cursor != end ||
        ours != value || static_cast<float>(wide) != value)
        return false;

    char library[64];
    if (!api_float_text_write(value, library))
        return true;
    const char *library_end =
        std::to_chars(library, std::end(library), value, std::chars_format::fixed).ptr;
    return std::string_view(text, end - text) == std::string_view(library, library_end - library);
}
