#include "api/http/media.h"

#include "tests/unit/suites.h"

enum { NONE = -1, JSON, RAW, NPY };

static const struct {
    const char *accept;
    int chosen; /* for a raw request */
} CHOICES[] = {
    {NULL, RAW},
    {"", RAW},
    {"*/*", RAW},
    {"application/*", RAW},
    {"application/json, text/plain, */*", RAW},
    {"Application/JSON; charset=utf-8", JSON},
    {"application/json, */*;q=0.8", JSON},
    {"application/json;q=0.5 , application/x-npy ; Q=0.6", NPY},
    {"*/*, application/octet-stream;q=0", JSON},
    {"text/html,application/xhtml+xml,*/*;q=0.8", RAW},
    {"application/jsonl, text/*", NONE},
    {"*/*;q=0", NONE},
    {",;, ;q=", NONE},
};

START_TEST(accept_chooses)
{
    static const char *const OFFERS[] = {API_TYPE_JSON, API_TYPE_RAW, API_TYPE_NPY};
    ck_assert_int_eq(api_media_choose(CHOICES[_i].accept, OFFERS, COUNT_OF(OFFERS), RAW),
                     CHOICES[_i].chosen);
}
END_TEST

void add_media_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, accept_chooses, CHOICES);
}
