#include "api/data/change.h"

#include "api/data/saved.h"
#include "api/resources/vector_version.h"
#include "base/text.h"

struct attempt {
    struct api_change *change;
    struct api_exchange *exchange;
};

/* The caller releases it. NULL if there is none. */
static struct api_folder *find_unreadable(struct api_data *data, const struct gpu_catalog *catalog,
                                          const char *name)
{
    if (!data || !data->damaged_count)
        return NULL;
    struct api_file_name start = api_layout_folder(gpu_catalog_noun(catalog), name, 0);
    pthread_mutex_lock(&data->lock);
    struct api_folder *folder = LIST_FIRST(&data->unreadable);
    while (folder && strncmp(folder->finished_name.text, start.text, strlen(start.text)) != 0)
        folder = LIST_NEXT(folder, link);
    api_folder_retain(folder);
    pthread_mutex_unlock(&data->lock);
    return folder;
}

enum api_status api_change_check_unreadable(const struct api_service *service,
                                            const struct gpu_catalog *catalog, const char *name,
                                            struct api_problem *problem)
{
    struct api_folder *folder = find_unreadable(service->data, catalog, name);
    if (!folder)
        return API_OK;
    char damage[256];
    TEXT_SET(damage,
             "The %s %.64s is damaged: %s/" API_MANIFEST_FILE " was unreadable at start-up.",
             gpu_catalog_noun(catalog), name, folder->finished_name.text);
    api_folder_release(folder);
    return api_data_fail_damaged(damage, problem);
}

static bool copy_header(const char *header, char **copy)
{
    *copy = header ? strdup(header) : NULL;
    return *copy || !header;
}

enum api_status api_change_begin(struct api_change *change, struct api_exchange *exchange)
{
    if (!copy_header(exchange->request.if_match, &change->if_match) ||
        !copy_header(exchange->request.if_none_match, &change->if_none_match))
        return api_fail_allocation(&exchange->problem);
    /* Such a name has an ETag, but nobody knows it. */
    return change->if_match || change->if_none_match
               ? api_change_check_unreadable(exchange->service, change->catalog, change->name,
                                             &exchange->problem)
               : API_OK;
}

void api_change_fini(struct api_change *change)
{
    free(change->if_match);
    free(change->if_none_match);
}

static bool is_allowed(void *context, const struct gpu_entry *old)
{
    const struct api_change *change = ((struct attempt *)context)->change;
    struct api_request request = {.if_match = change->if_match,
                                  .if_none_match = change->if_none_match};
    return api_version_judge(&request, old) == API_CONDITIONS_HOLD;
}

static struct api_folder *folder_of(const struct gpu_entry *entry)
{
    return entry && entry->saved ? api_saved_of(entry)->folder : NULL;
}

/* The new folder is finished before the old is retired, and a start prefers the later of two. So
 * the name is whole after each step, and after each step back. */
static bool switch_folders(void *context, struct gpu_entry *old)
{
    struct attempt *attempt = context;
    struct api_change *change = attempt->change;
    struct api_data *data = attempt->exchange->service->data;
    struct api_problem *problem = &attempt->exchange->problem;
    change->old = api_folder_retain(folder_of(old));
    change->unreadable = find_unreadable(data, change->catalog, change->name);
    const struct {
        struct api_folder *folder; /* or NULL */
        bool finishes;
    } moves[] = {
        {folder_of(change->entry), true}, {change->unreadable, false}, {change->old, false}};
    int error = 0;
    size_t step = 0;
    for (; step < COUNT_OF(moves) && !error; step++) {
        if (moves[step].folder && api_data_check_unbroken(data, problem))
            return false;
        error = moves[step].folder ? api_folder_move(moves[step].folder, moves[step].finishes) : 0;
    }
    while (error && step-- > 0 && !data->broken_error) {
        if (moves[step].folder && moves[step].folder->is_finished == moves[step].finishes)
            data->broken_error = api_folder_move(moves[step].folder, !moves[step].finishes);
    }
    if (error && api_data_check_unbroken(data, problem))
        return false;
    return api_data_check_write(error, problem) == API_OK;
}

static enum api_status write_to_catalog(struct attempt *attempt, bool may_wait)
{
    struct api_change *change = attempt->change;
    struct api_exchange *exchange = attempt->exchange;
    if (change->entry)
        change->entry->instance = exchange->service->instance;
    struct gpu_error error;
    enum gpu_status status = gpu_catalog_write(
        change->catalog,
        &(struct gpu_write){change->name, change->entry, change->order, is_allowed,
                            may_wait ? switch_folders : NULL, attempt},
        &change->outcome, &error);
    change->is_decided = change->outcome != GPU_NEEDS_COMMIT;
    return change->outcome == GPU_COMMIT_FAILED ? exchange->problem.status
                                                : api_check_gpu(status, &error, &exchange->problem);
}

enum api_status api_change_try(struct api_change *change, struct api_exchange *exchange)
{
    struct api_folder *unreadable =
        find_unreadable(exchange->service->data, change->catalog, change->name);
    api_folder_release(unreadable);
    return unreadable ? API_OK : write_to_catalog(&(struct attempt){change, exchange}, false);
}

static void forget_unreadable(struct api_folder *folder)
{
    struct api_data *data = folder->data;
    pthread_mutex_lock(&data->lock);
    LIST_REMOVE(folder, link);
    pthread_mutex_unlock(&data->lock);
    data->damaged_count--;
    api_folder_release(folder);
}

enum api_status api_change_commit(struct api_change *change, struct api_exchange *exchange)
{
    struct api_data *data = exchange->service->data;
    struct attempt attempt = {change, exchange};
    pthread_mutex_lock(&data->commit_lock);
    enum api_status status = api_check_wanted(&exchange->demand, &exchange->problem);
    if (!status)
        status = write_to_catalog(&attempt, true);
    if (!status && change->unreadable) {
        forget_unreadable(change->unreadable);
        change->outcome = change->entry ? GPU_REPLACED : GPU_REMOVED;
    }
    pthread_mutex_unlock(&data->commit_lock);
    return status;
}

void api_change_remove_retired(struct api_change *change)
{
    api_folder_release_and_wait(change->old);
    api_folder_release_and_wait(change->unreadable);
    change->old = change->unreadable = NULL;
}
