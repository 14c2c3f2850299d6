// gpuserve-import, which the daemon starts for each file. importer/README.md gives the protocol.
#include <arrow/util/utf8.h>
#include <csignal>
#include <cstdio>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "importer/manifest.hpp"
#include "importer/readers.hpp"
#include "importer/refusal.hpp"
#include "importer/writers.hpp"

namespace importer
{
namespace
{

enum { DATA_DESCRIPTOR = 3, EXPORT_DESCRIPTOR = 4 };

// It skips the destructors, since the kernel frees everything sooner. Any thread.
[[noreturn]] void reply(std::string_view text)
{
    static std::mutex only_reply;
    only_reply.lock();
    while (!text.empty()) {
        ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
        if (written < 0)
            _exit(1);
        text.remove_prefix(static_cast<size_t>(written));
    }
    _exit(0);
}

[[noreturn]] void reply_out_of_memory()
{
    reply(R"({"error":{"status":413,"detail":"The table needs more memory than is available."}})");
}

// jansson would report a failed allocation as bad JSON.
void *allocate_or_reply(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        reply_out_of_memory();
    return memory;
}

json_t *describe(const Refusal &refusal)
{
    json_t *error =
        json_pack("{si so}", "status", refusal.status, "detail", json_sentence(refusal.detail));
    if (!refusal.field.empty())
        json_object_set_new(error, "field", json_sentence(refusal.field));
    if (refusal.line > 0)
        json_object_set_new(error, "line", json_integer(static_cast<json_int_t>(refusal.line)));
    return json_pack("{so}", "error", error);
}

json_t *run(std::string_view command, const char *request_text)
{
    const json_t *request = json_loads(request_text, 0, nullptr);
    const json_t *memory_bytes = json_object_get(request, "memory_bytes");
    if (!json_is_integer(memory_bytes) || json_integer_value(memory_bytes) < 0)
        throw Refusal{BROKEN, "The request is not a JSON object with memory_bytes."};
    limit_resources(static_cast<size_t>(json_integer_value(memory_bytes)));

    if (command == "write") {
        const char *format = json_string_value(json_object_get(request, "format"));
        std::string_view data = map_input(DATA_DESCRIPTOR);
        Table table = read_manifest(map_input(STDIN_FILENO), data.size());
        write_file(format ? format : "", table, data.data(), EXPORT_DESCRIPTOR);
        return json_object();
    }
    Import import{parse_options(request), Output(DATA_DESCRIPTOR)};
    read_file(map_input(STDIN_FILENO), import);
    if (import.table.columns.empty()) {
        std::string reason = import.table.warnings.empty() ? "" : " " + import.table.warnings[0];
        throw Refusal{UNUSABLE, "The file has no column of numbers, times or text." + reason};
    }
    return write_manifest(import.table);
}

json_t *run_or_refuse(std::string_view command, const char *request_text)
{
    try {
        return run(command, request_text);
    } catch (const Refusal &refusal) {
        return describe(refusal);
    } catch (const std::bad_alloc &) {
        reply_out_of_memory();
    } catch (const std::exception &error) {
        return describe({BROKEN, join("The file is damaged or cut off: ", error.what())});
    }
}

// A parent that died before the signal was asked for has left the reply's pipe without a reader.
void die_with_parent()
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pollfd output{STDOUT_FILENO, 0, 0};
    if (poll(&output, 1, 0) > 0)
        _exit(1);
}

} // namespace
} // namespace importer

// NOLINTNEXTLINE(bugprone-exception-escape): the new handler replies before anything is thrown.
int main(int argc, char **argv)
{
    std::string_view command = argc == 3 ? argv[1] : "";
    if (command != "read" && command != "write") {
        fputs("gpuserve runs this program to read and write the files of tables.\n"
              "usage: gpuserve-import read|write REQUEST\n",
              stderr);
        return 2;
    }
    importer::die_with_parent();
    arrow::util::InitializeUTF8();
    std::set_new_handler(importer::reply_out_of_memory);
    json_set_alloc_funcs(importer::allocate_or_reply, free);
    importer::reply(json_dumps(importer::run_or_refuse(command, argv[2]), JSON_COMPACT));
}
