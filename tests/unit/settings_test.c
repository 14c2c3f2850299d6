#include "config/command_line.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/suites.h"

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})

static struct config_invocation invocation;
static const struct config_settings *const SETTINGS = &invocation.settings;
static struct config_error error;

static bool load(const char *file_text, char *const *environment, char *flag, char *value)
{
    char path[] = "/tmp/gpuserve-settings-XXXXXX";
    int fd = mkstemp(path);
    ck_assert_int_eq(write(fd, file_text, strlen(file_text)), strlen(file_text));
    close(fd);
    bool loaded = config_invocation_init(&invocation, WORDS("--config", path, flag, value),
                                         environment, &error);
    unlink(path);
    return loaded;
}

START_TEST(flags_beat_variables_which_beat_the_file)
{
    ck_assert(load("threads=1\nmax-body=1\nmax-connections=1\nallow-host=a.test\nallow-host=b.test",
                   WORDS("GPUSERVE_THREADS=2", "GPUSERVE_MAX_BODY=2", "GPUSERVE_BACKEND=",
                         "GPUSERVE_ALLOW_HOST=c.test:80", "GPUSERVE_PORT=tcp://x", "HOME=/"),
                   "--threads", "3"));
    ck_assert_uint_eq(SETTINGS->threads, 3);
    ck_assert_uint_eq(SETTINGS->max_body_bytes, 2);
    ck_assert_uint_eq(SETTINGS->max_connections, 1);
    ck_assert_int_eq(SETTINGS->backend, CONFIG_BACKEND_AUTO);
    ck_assert_uint_eq(SETTINGS->allowed_hosts.count, 1);
    ck_assert_str_eq(SETTINGS->allowed_hosts.items[0], "c.test");
    ck_assert_str_eq(invocation.unknown_variables, "GPUSERVE_PORT");
}
END_TEST

static const char *const SAME_FILES[] = {
    "backend=cpu\nlisten=[::1]:81\ncors-origin=https://a.test,http://b.test\nno-auth=true\n",
    ("\xef\xbb\xbf# Settings\r\n[gpuserve]\r\n  Backend = CPU ; why\r\n\tlisten: \"[::1]:81\" # "
     "why\r\n"
     "\r\n  cors_origin = https://a.test:443/ \r\n  cors_origin = 'http://b.test'\r\nNO_AUTH = "
     "Yes"),
    "backend='cpu'\nlisten=[::1]:081\ncors-origin=\"https://a.test\", "
    "\"http://b.test\",\nno-auth=1",
};

START_TEST(a_file_reads_the_same_however_it_was_saved)
{
    ck_assert_msg(load(SAME_FILES[_i], WORDS(""), NULL, NULL), "%s", error.message);
    ck_assert_int_eq(SETTINGS->backend, CONFIG_BACKEND_CPU);
    ck_assert_str_eq(SETTINGS->listen.host, "::1");
    ck_assert_str_eq(SETTINGS->listen.port, "81");
    ck_assert_uint_eq(SETTINGS->cors_origins.count, 2);
    ck_assert_str_eq(SETTINGS->cors_origins.items[0], "https://a.test");
    ck_assert_str_eq(SETTINGS->cors_origins.items[1], "http://b.test");
    ck_assert(SETTINGS->no_auth);
}
END_TEST

static const struct {
    const char *text;
    const char *complaint;
} BAD_FILES[] = {
    {"\nthreds = 2", ":2: threds: unknown key"},
    {"threads = 2\nthreads = 3", ":2: threads: set twice"},
    {"threads\nbogus = 1", ":1: expected key = value"},
    {"c2VjcmV0IHdvcmQ=", ":1: expected key = value"}, /* a token file, which is not echoed */
    {"c2VjcmV0IHdvcg==", ":1: expected key = value"},
    {"[other]\nthreads = 2", "in section [other]"},
    {"threads = 0", "from 1 to 256"},
    {"threads = 2x", "from 1 to 256"},
    {"backend = gpu", "auto|cuda|cpu"},
    {"listen = 8080", "HOST:PORT"},
    {"listen = ::1:8080", "HOST:PORT"},
    {"listen = localhost:65536", "HOST:PORT"},
    {"cors-origin = dash.example.com", "https://dash.example.com"},
    {"cors-origin = https://a.test/page", "no path"},
    {"allow-host = http://a.test", "host names"},
    {"no-auth = maybe", "true or false"},
    {"# note\rthreads = 2\r", "CR alone"},
};

START_TEST(a_bad_file_is_explained)
{
    ck_assert(!load(BAD_FILES[_i].text, WORDS(""), NULL, NULL));
    ck_assert_msg(strstr(error.message, BAD_FILES[_i].complaint), "%s", error.message);
}
END_TEST

static const struct {
    char *text;
    size_t bytes; /* 0 if it is refused */
} SIZES[] = {
    {"65536", 65536},
    {"64MiB", 64 * MIB},
    {"64 mib", 64 * MIB},
    {"2Ki", 2048},
    {"1.5GB", 1500000000},
    {"10B", 10},
    {"64M", 0},
    {"1,5GB", 0},
    {"1.000", 0},
    {"-1", 0},
    {"0", 0},
    {"0x10", 0},
    {"MiB", 0},
    {"17TiB", 0},
    {"nan", 0},
};

START_TEST(sizes_take_units)
{
    ck_assert_int_eq(load("", WORDS(""), "--max-body", SIZES[_i].text), SIZES[_i].bytes != 0);
    if (SIZES[_i].bytes)
        ck_assert_uint_eq(SETTINGS->max_body_bytes, SIZES[_i].bytes);
}
END_TEST

void add_settings_tests(TCase *tests)
{
    tcase_add_test(tests, flags_beat_variables_which_beat_the_file);
    ADD_TABLE_TEST(tests, a_file_reads_the_same_however_it_was_saved, SAME_FILES);
    ADD_TABLE_TEST(tests, a_bad_file_is_explained, BAD_FILES);
    ADD_TABLE_TEST(tests, sizes_take_units, SIZES);
}
