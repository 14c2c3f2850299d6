/* The limits that take too many requests to reach over HTTP, and what depends on timing there. */
#include "gpu/vectors/catalog.h"
#include "gpu/vectors/heap.h"

#include "base/text.h"
#include "tests/unit/suites.h"

static struct gpu_catalog *catalog;
static _Atomic uint64_t last_order;
static struct gpu_heap heap;
static enum gpu_change change;
static int64_t ttl_ns; /* of what is put */

static bool always(void *context, const struct gpu_entry *old)
{
    (void)context;
    (void)old;
    return true;
}

static void set_up(void)
{
    catalog = gpu_catalog_create(&GPU_VECTOR_TYPE, &last_order);
}

static void tear_down(void)
{
    gpu_catalog_destroy(catalog);
}

static enum gpu_status put(const char *name, uint64_t order)
{
    struct gpu_error error;
    struct gpu_vector *vector = NULL;
    enum gpu_status status = gpu_vector_create(&heap, GPU_INT32, 0, &vector, &error);
    if (!status)
        vector->entry.ttl_ns = ttl_ns;
    if (!status)
        status = gpu_catalog_write(
            catalog, &(struct gpu_write){name, &vector->entry, order, .is_allowed = always},
            &change, &error);
    gpu_vector_release(vector);
    return status;
}

static bool remove_name(const char *name, uint64_t order)
{
    struct gpu_error error;
    return !gpu_catalog_write(catalog, &(struct gpu_write){name, NULL, order, .is_allowed = always},
                              &change, &error) &&
           change == GPU_REMOVED;
}

static void put_and_remove(const char *name, size_t times)
{
    size_t done = 0;
    while (done < times && !put(name, gpu_catalog_take_order(catalog)) &&
           remove_name(name, gpu_catalog_take_order(catalog)))
        done++;
    ck_assert_uint_eq(done, times);
}

START_TEST(a_removal_that_is_forgotten_still_is_not_undone)
{
    uint64_t order = gpu_catalog_take_order(catalog);
    put_and_remove("z", 1);
    put_and_remove("other", GPU_MAX_ENTRIES - 1);
    ck_assert_int_eq(put("z", order), GPU_OK);
    ck_assert_int_eq(change, GPU_OVERTAKEN);

    put_and_remove("other", 1);
    ck_assert_int_eq(put("z", order), GPU_QUEUE_FULL);
    ck_assert_uint_eq(gpu_catalog_count(catalog), 0);
    ck_assert_int_eq(put("z", gpu_catalog_take_order(catalog)), GPU_OK);
    ck_assert_int_eq(change, GPU_CREATED);
}
END_TEST

START_TEST(a_full_catalog_takes_no_new_name_but_still_replaces)
{
    char name[16];
    for (int number = 0; number < GPU_MAX_ENTRIES; number++) {
        TEXT_SET(name, "v%05d", number);
        put(name, gpu_catalog_take_order(catalog));
    }
    ck_assert_uint_eq(gpu_catalog_count(catalog), GPU_MAX_ENTRIES);
    ck_assert_int_eq(put("a", gpu_catalog_take_order(catalog)), GPU_VECTOR_MEMORY_FULL);
    ck_assert_int_eq(put(name, gpu_catalog_take_order(catalog)), GPU_OK);
    ck_assert_int_eq(change, GPU_REPLACED);
}
END_TEST

START_TEST(a_removal_keeps_its_place_however_late_it_takes_effect)
{
    uint64_t early_write = gpu_catalog_take_order(catalog);
    uint64_t removal = gpu_catalog_take_order(catalog);
    uint64_t late_write = gpu_catalog_take_order(catalog);
    put_and_remove("other", 1);
    ck_assert(!remove_name("z", removal) && change == GPU_NOT_FOUND);
    ck_assert(!remove_name("y", early_write));
    ck_assert(!put("z", early_write) && change == GPU_OVERTAKEN);
    ck_assert(!put("other", late_write) && change == GPU_OVERTAKEN);
    ck_assert(!put("z", late_write) && change == GPU_CREATED);
    ck_assert(!remove_name("z", removal) && change == GPU_OVERTAKEN);
    ck_assert_uint_eq(gpu_catalog_count(catalog), 1);
}
END_TEST

START_TEST(only_idle_temporary_entries_expire_and_no_older_write_returns)
{
    char name[16];
    uint64_t order = gpu_catalog_take_order(catalog);
    for (int number = 0; number < 1000; number++) {
        TEXT_SET(name, "v%03d", number);
        ttl_ns = number % 2 ? NS_PER_SECOND * 3600 : 0;
        put(name, gpu_catalog_take_order(catalog));
    }
    ttl_ns = 0;
    gpu_catalog_expire(catalog, clock_now_ns());
    ck_assert_uint_eq(gpu_catalog_count(catalog), 1000);

    struct gpu_entry *used = gpu_catalog_find(catalog, "v501");
    gpu_entry_begin_use(used);
    gpu_catalog_expire(catalog, clock_now_ns() + used->ttl_ns);
    ck_assert_uint_eq(gpu_catalog_count(catalog), 501);
    ck_assert(!put("v001", order) && change == GPU_OVERTAKEN);

    gpu_entry_end_use(used);
    gpu_catalog_expire(catalog, used->last_used_ns + used->ttl_ns - 1);
    ck_assert_uint_eq(gpu_catalog_count(catalog), 501);
    gpu_catalog_expire(catalog, used->last_used_ns + used->ttl_ns);
    ck_assert_uint_eq(gpu_catalog_count(catalog), 500);
    gpu_catalog_release(catalog, used);
}
END_TEST

void add_catalog_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_removal_that_is_forgotten_still_is_not_undone);
    tcase_add_test(tests, a_full_catalog_takes_no_new_name_but_still_replaces);
    tcase_add_test(tests, a_removal_keeps_its_place_however_late_it_takes_effect);
    tcase_add_test(tests, only_idle_temporary_entries_expire_and_no_older_write_returns);
}
