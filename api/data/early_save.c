#include "api/data/early_save.h"

#include "api/transfer.h"

/* A turn is worth beginning for the first, and gives way to other writes after the second. */
#define FEWEST_TURN_BYTES (16 * MIB)
#define MOST_TURN_BYTES (128 * MIB)

struct api_early_save {
    struct api_data *data;
    atomic_size_t references; /* the upload's, and that of a turn that is waiting or running */
    atomic_size_t arrived_bytes;
    atomic_bool has_turn;
    atomic_bool is_stopped;
    _Atomic enum base_demand demand;
    size_t asked_bytes; /* the connection's: what had arrived when it last asked for a turn */
    struct base_task turn;

    pthread_mutex_t lock; /* held through a turn, for what follows */
    struct api_draft draft;
    struct api_problem problem;
    atomic_bool has_failed; /* `problem` is then constant */
};

static void release(struct api_early_save *save)
{
    if (atomic_fetch_sub(&save->references, 1) > 1)
        return;
    gpu_vector_release(save->draft.saved);
    gpu_vector_release(save->draft.loaded);
    free(save);
}

static void take_turn(void *context, size_t subtask)
{
    (void)subtask;
    struct api_early_save *save = context;
    bool is_behind = false;
    pthread_mutex_lock(&save->lock);
    if (!save->is_stopped && !save->has_failed) {
        size_t end = size_min(save->arrived_bytes, save->draft.written_bytes + MOST_TURN_BYTES);
        end -= (API_COLUMN_HEADER_BYTES + end) % API_DISK_BLOCK_BYTES;
        save->has_failed = api_draft_write(&save->draft, end, &save->demand, &save->problem);
        is_behind = save->arrived_bytes - end >= FEWEST_TURN_BYTES;
    }
    pthread_mutex_unlock(&save->lock);
    if (is_behind) {
        base_task_runner_post(save->data->writers, &save->turn);
    } else {
        save->has_turn = false;
        release(save);
    }
}

enum api_status api_early_save_create(struct api_data *data, struct gpu_vector *vector,
                                      struct api_early_save **save, struct api_problem *problem)
{
    *save = malloc(sizeof **save);
    if (!*save)
        return api_fail_allocation(problem);
    struct api_folder *folder = api_folder_create(data, NULL);
    **save = (struct api_early_save){
        data, 1, .turn = {.run = take_turn, .context = *save, .subtask_count = 1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .draft = {gpu_vector_retain(vector),
                  folder ? api_saved_create_vector(folder, 0, vector) : NULL, 0}};
    api_folder_release(folder);
    if (!(*save)->draft.saved)
        return api_fail_allocation(problem);
    enum api_status status = api_data_check_unbroken(data, problem);
    return status ? status : api_saved_reserve((*save)->draft.saved, problem);
}

static enum api_status check(const struct api_early_save *save, struct api_problem *problem)
{
    if (!save->has_failed)
        return API_OK;
    *problem = save->problem;
    return problem->status;
}

enum api_status api_early_save_advance(struct api_early_save *save, size_t arrived_bytes,
                                       struct api_problem *problem)
{
    save->arrived_bytes = arrived_bytes;
    if (arrived_bytes - save->asked_bytes >= FEWEST_TURN_BYTES &&
        !atomic_exchange(&save->has_turn, true)) {
        save->asked_bytes = arrived_bytes;
        save->references++;
        base_task_runner_post(save->data->writers, &save->turn);
    }
    return check(save, problem);
}

enum api_status api_early_save_take(struct api_early_save *save, struct api_draft *draft,
                                    struct api_problem *problem)
{
    save->is_stopped = true;
    pthread_mutex_lock(&save->lock);
    gpu_vector_release(save->draft.loaded);
    *draft = (struct api_draft){NULL, save->draft.saved, save->draft.written_bytes};
    save->draft = (struct api_draft){0};
    pthread_mutex_unlock(&save->lock);
    return check(save, problem);
}

void api_early_save_release(struct api_early_save *save)
{
    if (!save)
        return;
    save->is_stopped = true;
    save->demand = BASE_CANCELLED;
    release(save);
}
