#include "gpu/vectors/catalog.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"

enum { REMEMBERED_REMOVALS = GPU_MAX_ENTRIES };

struct removal {
    uint64_t order;
    char name[GPU_MAX_NAME_BYTES + 1];
};

/* The arrays take memory only as far as they are used. */
struct gpu_catalog {
    const struct gpu_entry_type *type;
    _Atomic uint64_t *last_order;
    pthread_mutex_t lock;
    atomic_size_t count;
    size_t removal_count;
    struct gpu_entry *entries[GPU_MAX_ENTRIES]; /* in the order of their names */
    /* A ring of the latest, so that an older write cannot bring a removed name back. */
    struct removal removals[REMEMBERED_REMOVALS];
};

struct gpu_catalog *gpu_catalog_create(const struct gpu_entry_type *type,
                                       _Atomic uint64_t *last_order)
{
    struct gpu_catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog)
        return NULL;
    catalog->type = type;
    catalog->last_order = last_order;
    pthread_mutex_init(&catalog->lock, NULL);
    return catalog;
}

void gpu_catalog_destroy(struct gpu_catalog *catalog)
{
    for (size_t index = 0; catalog && index < catalog->count; index++)
        catalog->type->release(catalog->entries[index], false);
    free(catalog);
}

/* Under the lock. Gives the entry of that name or NULL, and where it is or would go. */
static struct gpu_entry *search(const struct gpu_catalog *catalog, const char *name, size_t *index)
{
    size_t end = catalog->count;
    for (*index = 0; *index < end;) {
        size_t middle = (*index + end) / 2;
        if (strcmp(catalog->entries[middle]->name, name) < 0)
            *index = middle + 1;
        else
            end = middle;
    }
    bool is_found = *index < catalog->count && strcmp(catalog->entries[*index]->name, name) == 0;
    return is_found ? catalog->entries[*index] : NULL;
}

static struct gpu_entry *retain(struct gpu_entry *entry)
{
    atomic_fetch_add(&entry->references, 1);
    return entry;
}

struct gpu_entry *gpu_catalog_find(struct gpu_catalog *catalog, const char *name)
{
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    struct gpu_entry *entry = search(catalog, name, &index);
    if (entry)
        retain(entry);
    pthread_mutex_unlock(&catalog->lock);
    return entry;
}

uint64_t gpu_catalog_version(struct gpu_catalog *catalog, const char *name)
{
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    const struct gpu_entry *entry = search(catalog, name, &index);
    uint64_t version = entry ? entry->version : 0;
    pthread_mutex_unlock(&catalog->lock);
    return version;
}

uint64_t gpu_catalog_take_order(struct gpu_catalog *catalog)
{
    return atomic_fetch_add(catalog->last_order, 1) + 1;
}

/* Under the lock. What a write of that order does to a name that has no entry. */
static enum gpu_status judge_new_name(const struct gpu_catalog *catalog, const char *name,
                                      uint64_t order, enum gpu_change *change,
                                      struct gpu_error *error)
{
    *change = GPU_CREATED;
    for (size_t age = 1; age <= catalog->removal_count; age++) {
        if (age > REMEMBERED_REMOVALS)
            return gpu_fail(error, GPU_QUEUE_FULL,
                            "Nothing was stored. At least %d %ss were deleted while this request "
                            "ran, and %s may be one of them. Try again.",
                            REMEMBERED_REMOVALS, catalog->type->noun, name);
        const struct removal *removal =
            &catalog->removals[(catalog->removal_count - age) % REMEMBERED_REMOVALS];
        if (removal->order < order)
            break;
        if (strcmp(removal->name, name) == 0) {
            *change = GPU_OVERTAKEN;
            return GPU_OK;
        }
    }
    if (catalog->count == GPU_MAX_ENTRIES)
        return gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                        "There are %d %ss, which is the most. Delete some.", GPU_MAX_ENTRIES,
                        catalog->type->noun);
    return GPU_OK;
}

/* Under the lock. Moves the entries from `from` on, to open or close a gap. */
static void shift(struct gpu_catalog *catalog, size_t from, size_t to)
{
    memmove(catalog->entries + to, catalog->entries + from,
            (catalog->count - from) * sizeof(struct gpu_entry *));
    catalog->count = catalog->count + to - from;
}

enum gpu_status gpu_catalog_put(struct gpu_catalog *catalog, const char *name,
                                struct gpu_entry *entry, uint64_t order,
                                struct gpu_condition condition, enum gpu_change *change,
                                struct gpu_error *error)
{
    TEXT_SET(entry->name, "%s", name);
    entry->version = order;
    enum gpu_status status = GPU_OK;
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    struct gpu_entry *old = search(catalog, name, &index);
    if (!condition.holds(condition.context, old ? old->version : 0))
        *change = GPU_CONDITION_FAILED;
    else if (old)
        *change = old->version > order ? GPU_OVERTAKEN : GPU_REPLACED;
    else
        status = judge_new_name(catalog, name, order, change, error);
    if (!status && *change == GPU_CREATED)
        shift(catalog, index, index + 1);
    if (!status && (*change == GPU_CREATED || *change == GPU_REPLACED))
        catalog->entries[index] = retain(entry);
    pthread_mutex_unlock(&catalog->lock);
    if (*change == GPU_REPLACED)
        catalog->type->release(old, false);
    return status;
}

enum gpu_change gpu_catalog_remove(struct gpu_catalog *catalog, const char *name,
                                   struct gpu_condition condition)
{
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    struct gpu_entry *entry = search(catalog, name, &index);
    bool holds = condition.holds(condition.context, entry ? entry->version : 0);
    if (holds && entry)
        shift(catalog, index + 1, index);
    if (holds && gpu_is_name(name)) {
        struct removal *removal =
            &catalog->removals[catalog->removal_count++ % REMEMBERED_REMOVALS];
        removal->order = gpu_catalog_take_order(catalog);
        TEXT_SET(removal->name, "%s", name);
    }
    pthread_mutex_unlock(&catalog->lock);
    if (!entry || !holds)
        return entry ? GPU_CONDITION_FAILED : GPU_NOT_FOUND;
    catalog->type->release(entry, true);
    return GPU_REMOVED;
}

const char *gpu_catalog_noun(const struct gpu_catalog *catalog)
{
    return catalog->type->noun;
}

size_t gpu_catalog_count(const struct gpu_catalog *catalog)
{
    return catalog->count;
}

size_t gpu_catalog_list(struct gpu_catalog *catalog, const char *prefix, const char *after,
                        size_t most, void (*visit)(void *context, size_t index, struct gpu_entry *),
                        void *context)
{
    size_t index;
    size_t count = 0;
    size_t prefix_bytes = strlen(prefix);
    bool starts_after = strcmp(after, prefix) >= 0;
    pthread_mutex_lock(&catalog->lock);
    if (search(catalog, starts_after ? after : prefix, &index) && starts_after)
        index++;
    for (; index < catalog->count && count < most; index++, count++) {
        if (strncmp(catalog->entries[index]->name, prefix, prefix_bytes) != 0)
            break;
        if (visit)
            visit(context, count, catalog->entries[index]);
    }
    pthread_mutex_unlock(&catalog->lock);
    return count;
}
