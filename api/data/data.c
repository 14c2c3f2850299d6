#include "api/data/data.h"

#include <errno.h>

#include "base/text.h"

enum api_status api_data_reserve(struct api_data *data, size_t bytes, struct api_problem *problem)
{
    size_t used_bytes = atomic_load(&data->used_bytes);
    while (!data->limit_bytes || used_bytes + bytes <= data->limit_bytes) {
        if (atomic_compare_exchange_weak(&data->used_bytes, &used_bytes, used_bytes + bytes))
            return API_OK;
    }
    return api_fail(problem, API_OUT_OF_DISK_SPACE, NULL,
                    "The next file needs %zu bytes, and data-dir holds %zu of the %zu that "
                    "data-size allows. A value that is being replaced counts too. Delete some, "
                    "give this one a ttl, or start gpuserve with a larger --data-size.",
                    bytes, used_bytes, data->limit_bytes);
}

enum api_status api_data_check_write(int error, struct api_problem *problem)
{
    if (!error)
        return API_OK;
    bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    return api_fail(
        problem, is_full ? API_OUT_OF_DISK_SPACE : API_DISK_ERROR, NULL,
        "Nothing has changed, since data-dir cannot be written: %s. %s", strerror(error),
        is_full ? "Free some space, or give the data a ttl." : "GET /doctor checks the folder.");
}

enum api_status api_data_check_unbroken(const struct api_data *data, struct api_problem *problem)
{
    int error = data->broken_error;
    return error ? api_fail(problem, API_DISK_ERROR, NULL,
                            "A change to data-dir could be neither finished nor undone: %s. It "
                            "takes no more until the disk is repaired and gpuserve restarts.",
                            strerror(error))
                 : API_OK;
}

void api_data_note_damage(struct api_data *data, const char *damage)
{
    pthread_mutex_lock(&data->lock);
    TEXT_SET(data->last_damage, "%s", damage);
    pthread_mutex_unlock(&data->lock);
}

enum api_status api_data_fail_damaged(const char *damage, struct api_problem *problem)
{
    return api_fail(problem, API_DAMAGED_DATA, NULL,
                    "%s Its files are left as they are. Restore them from a backup, or replace or "
                    "delete it.",
                    damage);
}
