// A cell's number is the one that strtod finds, and its time can be written and read back.
#include "importer/cells.hpp"

#include <cmath>
#include <cstdlib>
#include <string>

namespace
{

void require(bool is_so)
{
    if (!is_so)
        abort();
}

void check_number(std::string_view text, char mark)
{
    unsigned notes = 0;
    double real = 0;
    int64_t whole = 0;
    bool is_real = importer::parse_real(text, mark, real, notes);
    if (importer::parse_whole(text, whole, notes) && text.size() < 100)
        require(is_real && real == static_cast<double>(whole));
    if (!is_real || (notes & importer::THOUSANDS) || text.starts_with("\u2212"))
        return;
    std::string plain(text);
    if (size_t place = plain.find(mark); place != std::string::npos)
        plain[place] = '.';
    char *end = nullptr;
    require(strtod(plain.c_str(), &end) == real && end == plain.c_str() + plain.size());
}

void check_time(std::string_view text, bool is_day_first)
{
    unsigned notes = 0;
    double seconds = 0;
    double again = 0;
    char written[importer::MAX_TIME_BYTES];
    if (!importer::parse_time(text, is_day_first, seconds, notes))
        return;
    // A zone can move it out of the years that are written.
    if (char *end = importer::write_time(seconds, written); end > written)
        require(importer::parse_time({written, end}, false, again, notes) &&
                std::abs(again - seconds) < 2e-6);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    std::string_view text = importer::trim({reinterpret_cast<const char *>(data), bytes});
    check_number(text, '.');
    check_number(text, ',');
    check_time(text, true);
    check_time(text, false);
    return 0;
}
