#include "gpu/memory/pool.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/suites.h"

static atomic_int pins;
static atomic_int unpins;
static struct gpu_pool *pool;
static struct gpu_error error;

static enum gpu_status count_pin(void *h_segment, size_t bytes, struct gpu_error *unused)
{
    (void)unused;
    ck_assert_uint_eq((uintptr_t)h_segment % bytes, 0);
    pins++;
    return GPU_OK;
}

static enum gpu_status count_unpin(int device, void *h_segment, struct gpu_error *unused)
{
    (void)h_segment;
    (void)unused;
    unpins += device == 3;
    return GPU_OK;
}

static void set_up(void)
{
    static const struct gpu_backend COUNTING = {.pin = count_pin, .unpin = count_unpin};
    pool = gpu_pool_create(&COUNTING, 64 * MIB);
}

static void tear_down(void)
{
    gpu_pool_destroy(pool);
    ck_assert_int_eq(unpins, pins);
}

static struct gpu_buffer take(size_t bytes)
{
    struct gpu_buffer buffer;
    ck_assert_int_eq(gpu_buffer_take(pool, bytes, &buffer, &error), GPU_OK);
    return buffer;
}

static struct gpu_buffer take_by_growing(size_t bytes)
{
    struct gpu_buffer buffer = take(0);
    ck_assert_int_eq(gpu_buffer_grow(&buffer, bytes, 64 * MIB, &error), GPU_OK);
    return buffer;
}

START_TEST(buffers_and_their_slack_never_overlap)
{
    static struct gpu_buffer buffers[1500];
    for (size_t index = 0; index < COUNT_OF(buffers); index++) {
        buffers[index] = take(4 * KIB - GPU_BUFFER_SLACK_BYTES + index % 2);
        ck_assert_uint_eq((uintptr_t)buffers[index].data % GPU_ALIGNMENT_BYTES, 0);
        memset(buffers[index].data, (int)(index % 127),
               buffers[index].bytes + GPU_BUFFER_SLACK_BYTES);
    }
    for (size_t index = 0; index < COUNT_OF(buffers); index++) {
        ck_assert_int_eq(buffers[index].data[0], index % 127);
        ck_assert_int_eq(buffers[index].data[buffers[index].bytes + GPU_BUFFER_SLACK_BYTES - 1],
                         index % 127);
        gpu_buffer_release(&buffers[index]);
    }
}
END_TEST

START_TEST(the_budget_holds_and_comes_back)
{
    struct gpu_buffer large = take(60 * MIB);
    struct gpu_buffer growing;
    ck_assert_int_eq(gpu_buffer_take(pool, 5 * MIB, &growing, &error), GPU_MEMORY_FULL);
    growing = take(MIB);
    growing.data[MIB - 1] = 7;
    ck_assert_int_eq(gpu_buffer_grow(&growing, 4 * MIB, 64 * MIB, &error), GPU_OK);
    ck_assert_int_eq(growing.data[MIB - 1], 7);
    ck_assert_int_eq(gpu_buffer_grow(&growing, 4 * MIB + 1, 64 * MIB, &error), GPU_MEMORY_FULL);
    gpu_buffer_release(&large);
    ck_assert_int_eq(gpu_buffer_grow(&growing, 64 * MIB, 64 * MIB, &error), GPU_OK);
    growing.data[64 * MIB - 1] = 1;
    gpu_buffer_release(&growing);
}
END_TEST

START_TEST(memory_stays_pinned_between_jobs_and_is_returned_when_idle)
{
    for (int job = 0; job < 3; job++) {
        struct gpu_buffer buffer = take(7 * MIB);
        ck_assert_int_eq(gpu_buffer_pin(&buffer, MIB, 3, &error), GPU_OK);
        ck_assert_int_eq(gpu_buffer_pin(&buffer, 5 * MIB, 3, &error), GPU_OK);
        gpu_buffer_release(&buffer);
    }
    ck_assert_int_eq(pins, 2);
    while (unpins < 2)
        usleep(10000);
}
END_TEST

START_TEST(small_uploads_do_not_keep_a_large_ones_pages)
{
    struct gpu_buffer buffer = take_by_growing(40 * MIB);
    ck_assert_int_eq(gpu_buffer_pin(&buffer, 39 * MIB, 3, &error), GPU_OK);
    while (unpins == 0) {
        gpu_buffer_release(&buffer);
        buffer = take_by_growing(3 * MIB);
        usleep(10000);
    }
    gpu_buffer_release(&buffer);
}
END_TEST

static const struct {
    struct gpu_buffer (*take)(size_t bytes);
    size_t bytes;
    double most_waste;
} CROWDS[] = {
    {take, 64 * KIB, 1.5},       {take, 512 * KIB, 1.5},   {take, MIB, 1.5},
    {take, 2 * MIB + 8, 1.5},    {take, 4 * MIB + 8, 1.5}, {take_by_growing, 70000, 2.1},
    {take_by_growing, MIB, 2.1},
};

START_TEST(the_pages_kept_stay_near_the_bytes_taken)
{
    static struct gpu_buffer buffers[1024];
    size_t count = 60 * MIB / CROWDS[_i].bytes;
    for (size_t index = 0; index < count; index++)
        buffers[index] = CROWDS[_i].take(CROWDS[_i].bytes);
    ck_assert_uint_eq(gpu_pool_taken_bytes(pool), count * CROWDS[_i].bytes);
    ck_assert_double_le((double)gpu_pool_kept_bytes(pool),
                        CROWDS[_i].most_waste * (double)gpu_pool_taken_bytes(pool));
    for (size_t index = 0; index < count; index++)
        gpu_buffer_release(&buffers[index]);
}
END_TEST

START_TEST(stalled_uploads_cannot_each_hold_a_large_ones_pages)
{
    struct gpu_buffer stalled[6];
    for (size_t index = 0; index < COUNT_OF(stalled); index++) {
        struct gpu_buffer large = take_by_growing(40 * MIB);
        gpu_buffer_release(&large);
        stalled[index] = take_by_growing(3 * MIB);
    }
    ck_assert_uint_lt(gpu_pool_kept_bytes(pool), 128 * MIB);
    for (size_t index = 0; index < COUNT_OF(stalled); index++)
        gpu_buffer_release(&stalled[index]);
}
END_TEST

void add_pool_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, buffers_and_their_slack_never_overlap);
    tcase_add_test(tests, the_budget_holds_and_comes_back);
    tcase_add_test(tests, memory_stays_pinned_between_jobs_and_is_returned_when_idle);
    tcase_add_test(tests, small_uploads_do_not_keep_a_large_ones_pages);
    ADD_TABLE_TEST(tests, the_pages_kept_stay_near_the_bytes_taken, CROWDS);
    tcase_add_test(tests, stalled_uploads_cannot_each_hold_a_large_ones_pages);
}
