// Tells a file's format from its content, and takes off its compression and its encoding.
#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <iconv.h>
#include <sys/mman.h>
#include <zip.h>

#include "base/common.h"
#include "importer/lines.hpp"
#include "importer/readers.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

using namespace std::string_view_literals;

constexpr int MAX_WRAPPINGS = 3;
constexpr const char *FORMATS = "Send CSV, TSV, Parquet, Arrow, JSON records or .npz, as they are "
                                "or in gzip, zstd or zip.";

[[noreturn]] void refuse_spreadsheet()
{
    throw Refusal{UNSUPPORTED, "This is a spreadsheet's own file. Save the sheet as CSV in UTF-8, "
                               "and send that."};
}

// The limit counts pages that are never touched, so the steps are small.
void make_room(Pages &pages, size_t used)
{
    if (pages.size() - used >= 64 * KIB)
        return;
    pages.resize(pages.size() + std::max(MIB, pages.size() / 16));
    madvise(pages.data(), pages.size() + 1, MADV_HUGEPAGE);
}

void decompress(std::string_view file, arrow::Compression::type method, Pages &pages)
{
    auto stream = checked(checked(arrow::util::Codec::Create(method))->MakeDecompressor());
    size_t used = 0;
    // A file may be several streams in a row, and may be padded with zeroes.
    while (!stream->IsFinished() || file.find_first_not_of('\0') != std::string::npos) {
        if (stream->IsFinished())
            check(stream->Reset());
        make_room(pages, used);
        auto step = checked(stream->Decompress(static_cast<int64_t>(file.size()),
                                               reinterpret_cast<const uint8_t *>(file.data()),
                                               static_cast<int64_t>(pages.size() - used),
                                               reinterpret_cast<uint8_t *>(pages.data() + used)));
        if (step.bytes_read == 0 && step.bytes_written == 0 && !stream->IsFinished())
            throw Refusal{BROKEN, "The compressed file is cut off."};
        file.remove_prefix(static_cast<size_t>(step.bytes_read));
        used += static_cast<size_t>(step.bytes_written);
    }
    pages.resize(used);
}

void decode(std::string_view file, const std::string &encoding, Pages &pages)
{
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1)
        throw Refusal{UNUSABLE,
                      join("?encoding= names ", cite(encoding), ", which is not known. ",
                           "Some that are: windows-1252, utf-16, shift_jis."),
                      "encoding"};
    char *next = const_cast<char *>(file.data());
    size_t left = file.size();
    size_t used = 0;
    while (left > 0) {
        make_room(pages, used);
        char *out = pages.data() + used;
        size_t room = pages.size() - used;
        bool has_failed = iconv(converter, &next, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
        used = pages.size() - room;
        if (has_failed) {
            size_t line = Lines({pages.data(), used}, MIB).line_at(used);
            throw Refusal{
                UNUSABLE,
                join("Line ", line, " is not in ", cite(encoding), ", as ?encoding= says."),
                "encoding", line};
        }
    }
    iconv_close(converter);
    pages.resize(used);
}

[[noreturn]] void refuse_zip(zip_error_t *error)
{
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_MEMORY)
        throw std::bad_alloc();
    bool is_unsupported = code == ZIP_ER_NOPASSWD || code == ZIP_ER_COMPNOTSUPP;
    throw Refusal{is_unsupported ? UNSUPPORTED : BROKEN,
                  join("The zip file ",
                       is_unsupported ? "cannot be read: " : "is damaged or cut off: ",
                       zip_error_strerror(error), ".")};
}

std::string_view unzip(zip_t *archive, zip_uint64_t index, Pages &pages)
{
    zip_stat_t facts;
    zip_file_t *member = zip_fopen_index(archive, index, 0);
    if (!member || zip_stat_index(archive, index, 0, &facts) != 0)
        refuse_zip(zip_get_error(archive));
    pages.resize(facts.size);
    char beyond = 0;
    zip_int64_t bytes = zip_fread(member, pages.data(), pages.size());
    // The checksum is compared at the end.
    zip_int64_t more = zip_fread(member, &beyond, 1);
    if (bytes < 0 || more < 0)
        refuse_zip(zip_file_get_error(member));
    if (static_cast<size_t>(bytes) != pages.size() || more > 0)
        throw Refusal{BROKEN,
                      "The zip file is damaged: a member is not of the size that it states."};
    zip_fclose(member);
    return pages.view();
}

// Returns its one file, or nothing if it was an .npz, which is then read.
std::optional<std::string_view> open_zip(std::string_view file, Pages &pages, Import &import)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(file.data(), file.size(), 0, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
    if (!archive)
        refuse_zip(&error);
    std::vector<zip_uint64_t> members;
    std::vector<NpyFile> arrays;
    auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive, 0));
    for (zip_uint64_t index = 0; index < count; index++) {
        const char *stored_name = zip_get_name(archive, index, 0);
        std::string name = stored_name ? stored_name : "";
        if (name == "[Content_Types].xml" || name == "mimetype" || name.ends_with(".iwa"))
            refuse_spreadsheet();
        if (name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store"))
            continue;
        members.push_back(index);
        if (name.ends_with(".npy"))
            arrays.push_back({name.substr(0, name.size() - 4),
                              [=](Pages &room) { return unzip(archive, index, room); }});
    }
    if (!arrays.empty() && arrays.size() == members.size()) {
        read_npz(arrays, import);
        return {};
    }
    if (members.size() != 1)
        throw Refusal{UNUSABLE,
                      join("The zip file holds ", members.size(), " files, and must hold one.")};
    return unzip(archive, members[0], pages);
}

bool is_json(std::string_view text)
{
    constexpr const char *SPACES = " \t\r\n";
    auto take = [&](char mark) {
        text.remove_prefix(std::min(text.find_first_not_of(SPACES), text.size()));
        bool found = text.starts_with(mark);
        text.remove_prefix(found ? 1 : 0);
        return found;
    };
    // A heading may start with a bracket too, as in "[m],[s]".
    if (take('['))
        return take('{') || take('[') || take(']') || take('"') ||
               (text.find_first_of("-0123456789") == 0 &&
                text[text.find_last_not_of(SPACES)] == ']');
    return take('{') && (take('"') || take('}'));
}

void refuse_other_formats(std::string_view file)
{
    if (file.starts_with("\xd0\xcf\x11\xe0"))
        refuse_spreadsheet();
    if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff"))
        throw Refusal{UNUSABLE, "The file is UTF-16. Give ?encoding=utf-16, or save it as UTF-8.",
                      "encoding", 1};
    std::string_view start = file.substr(0, 512);
    // Among Latin letters in UTF-16, every other byte is zero.
    bool may_be_utf16 = start.size() > 3 && (!start[0] != !start[1]) && !start[0] == !start[2] &&
                        !start[1] == !start[3];
    bool is_other = start.find('\0') != std::string::npos && !may_be_utf16;
    for (std::string_view magic :
         {"BZh91AY&SY"sv, "%PDF-"sv, "<?xml"sv, "<!DOCTYPE"sv, "<!doctype"sv, "<html"sv})
        is_other |= file.starts_with(magic);
    if (is_other)
        throw Refusal{UNSUPPORTED, join("The file is not a table in a known format. ", FORMATS)};
}

void read_text(std::string_view text, Import &import)
{
    constexpr std::string_view BYTE_ORDER_MARK = "\xef\xbb\xbf";
    Pages decoded;
    if (import.options.encoding.empty()) {
        refuse_other_formats(text);
    } else if (!text.starts_with(BYTE_ORDER_MARK)) {
        decode(text, import.options.encoding, decoded);
        text = decoded.view();
    }
    while (text.starts_with(BYTE_ORDER_MARK))
        text.remove_prefix(BYTE_ORDER_MARK.size());
    if (is_json(text) && !import.options.separator)
        read_json(text, import);
    else
        read_csv(text, import);
}

bool is_zstd(std::string_view file)
{
    // The second is a frame to skip, with which pzstd starts.
    return file.starts_with("\x28\xb5\x2f\xfd") || file.starts_with("\x50\x2a\x4d\x18");
}

void read_unwrapped(std::string_view file, Import &import)
{
    // A heading may start with these letters too, but a control character would not follow.
    if (file.starts_with("PAR1\x15") || (file.starts_with("PAR1") && file.ends_with("\0PAR1"sv)))
        read_parquet(file, import);
    else if (file.starts_with("ARROW1\0"sv) || file.starts_with("\xff\xff\xff\xff"))
        read_arrow(file, import);
    else if (file.starts_with("\x93NUMPY"))
        read_npz({{"column1", [&](Pages &) { return file; }}}, import);
    else
        read_text(file, import);
}

} // namespace

void read_file(std::string_view file, Import &import)
{
    std::unique_ptr<Pages> unwrapped;
    for (int depth = 0; depth <= MAX_WRAPPINGS; depth++) {
        auto pages = std::make_unique<Pages>();
        if (file.starts_with("\x1f\x8b")) {
            decompress(file, arrow::Compression::GZIP, *pages);
        } else if (is_zstd(file)) {
            decompress(file, arrow::Compression::ZSTD, *pages);
        } else if (file.starts_with("PK\3\4") || file.starts_with("PK\5\6")) {
            if (!open_zip(file, *pages, import))
                return;
        } else {
            return read_unwrapped(file, import);
        }
        unwrapped = std::move(pages);
        file = unwrapped->view();
    }
    throw Refusal{UNUSABLE,
                  join("The file is compressed more than ", MAX_WRAPPINGS, " times over.")};
}

} // namespace importer
