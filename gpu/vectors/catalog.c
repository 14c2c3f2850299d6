#include "gpu/vectors/catalog.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"

enum { REMEMBERED_REMOVALS = GPU_MAX_ENTRIES, ENTRIES_PER_LOCK = 64 };

struct removal {
    uint64_t order;
    uint64_t last_order; /* of all writes, when it took effect */
    char name[GPU_MAX_NAME_BYTES + 1];
};

/* The arrays take memory only as far as they are used. */
struct gpu_catalog {
    const struct gpu_entry_type *type;
    _Atomic uint64_t *last_order;
    pthread_mutex_t lock;
    atomic_size_t count;
    size_t removal_count;
    size_t temporary_count;
    const char *committing;                     /* the name whose `commit` is running, or NULL */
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

void gpu_catalog_clear(struct gpu_catalog *catalog)
{
    while (catalog->count > 0)
        catalog->type->release(catalog->entries[--catalog->count], false);
}

void gpu_catalog_destroy(struct gpu_catalog *catalog)
{
    if (catalog)
        gpu_catalog_clear(catalog);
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

void gpu_catalog_release(const struct gpu_catalog *catalog, struct gpu_entry *entry)
{
    if (entry)
        catalog->type->release(entry, false);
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
        if (removal->last_order < order)
            break;
        if (removal->order > order && strcmp(removal->name, name) == 0) {
            *change = GPU_OVERTAKEN;
            return GPU_OK;
        }
    }
    if (catalog->count + (catalog->committing != NULL) >= GPU_MAX_ENTRIES)
        return gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                        "There are %d %ss, which is the most. Delete some.", GPU_MAX_ENTRIES,
                        catalog->type->noun);
    return GPU_OK;
}

/* Under the lock. Moves the entries from `from` on, to open or close a gap. */
static void shift(struct gpu_catalog *catalog, size_t from, size_t to)
{
    if (from != to)
        memmove(catalog->entries + to, catalog->entries + from,
                (catalog->count - from) * sizeof(struct gpu_entry *));
    catalog->count = catalog->count + to - from;
}

/* Under the lock. */
static enum gpu_status judge(const struct gpu_catalog *catalog, const struct gpu_write *write,
                             const struct gpu_entry *old, enum gpu_change *change,
                             struct gpu_error *error)
{
    if (!write->is_allowed(write->context, old))
        *change = old || write->entry ? GPU_CONDITION_FAILED : GPU_NOT_FOUND;
    else if (old && old->version > write->order)
        *change = GPU_OVERTAKEN;
    else if (old)
        *change = write->entry ? GPU_REPLACED : GPU_REMOVED;
    else if (write->entry)
        return judge_new_name(catalog, write->name, write->order, change, error);
    else
        *change = GPU_REMOVED;
    return GPU_OK;
}

/* Under the lock. Returns the old entry, whose reference is now the caller's. */
static struct gpu_entry *apply(struct gpu_catalog *catalog, const char *name,
                               struct gpu_entry *entry, uint64_t order)
{
    size_t index;
    struct gpu_entry *old = search(catalog, name, &index);
    shift(catalog, index + (old != NULL), index + (entry != NULL));
    catalog->temporary_count += entry && entry->ttl_ns;
    catalog->temporary_count -= old && old->ttl_ns;
    if (entry) {
        TEXT_SET(entry->name, "%s", name);
        entry->version = order;
        entry->last_used_ns = entry->ttl_ns ? clock_now_ns() : 0;
        catalog->entries[index] = retain(entry);
    } else if (gpu_is_name(name)) {
        struct removal *removal =
            &catalog->removals[catalog->removal_count++ % REMEMBERED_REMOVALS];
        *removal = (struct removal){order, *catalog->last_order, ""};
        TEXT_SET(removal->name, "%s", name);
    }
    return old;
}

static bool is_committing(const struct gpu_catalog *catalog, const char *name)
{
    return catalog->committing && strcmp(catalog->committing, name) == 0;
}

/* Under the lock, which it lets go of while the disk changes. */
static enum gpu_change commit(struct gpu_catalog *catalog, const struct gpu_write *write,
                              struct gpu_entry *old, enum gpu_change change)
{
    if (!write->commit)
        return old && old->saved ? GPU_NEEDS_COMMIT : change;
    catalog->committing = write->name;
    pthread_mutex_unlock(&catalog->lock);
    bool is_committed = write->commit(write->context, old);
    pthread_mutex_lock(&catalog->lock);
    catalog->committing = NULL;
    return is_committed ? change : GPU_COMMIT_FAILED;
}

enum gpu_status gpu_catalog_write(struct gpu_catalog *catalog, const struct gpu_write *write,
                                  enum gpu_change *change, struct gpu_error *error)
{
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    struct gpu_entry *old = search(catalog, write->name, &index);
    *change = GPU_NEEDS_COMMIT;
    enum gpu_status status =
        is_committing(catalog, write->name) ? GPU_OK : judge(catalog, write, old, change, error);
    if (!status && *change < GPU_NOT_FOUND)
        *change = commit(catalog, write, old, *change);
    bool takes_effect = !status && *change < GPU_NOT_FOUND;
    if (takes_effect)
        apply(catalog, write->name, write->entry, write->order);
    pthread_mutex_unlock(&catalog->lock);
    if (takes_effect && old)
        catalog->type->release(old, !write->entry);
    else if (takes_effect && !write->entry)
        *change = GPU_NOT_FOUND;
    return status;
}

static bool has_expired(const struct gpu_entry *entry, int64_t now_ns)
{
    return entry->ttl_ns && entry->users == 0 && now_ns - entry->last_used_ns >= entry->ttl_ns;
}

/* It goes from the end, so that a removal moves no entry that is still to be looked at. One that
 * another thread moves past it waits for the next call. */
void gpu_catalog_expire(struct gpu_catalog *catalog, int64_t now_ns)
{
    for (size_t index = SIZE_MAX; index > 0;) {
        struct gpu_entry *expired[ENTRIES_PER_LOCK];
        size_t count = 0;
        pthread_mutex_lock(&catalog->lock);
        index = catalog->temporary_count ? size_min(index, catalog->count) : 0;
        for (size_t seen = 0; index > 0 && seen < ENTRIES_PER_LOCK; seen++) {
            struct gpu_entry *entry = catalog->entries[--index];
            if (has_expired(entry, now_ns) && !is_committing(catalog, entry->name))
                expired[count++] = apply(catalog, entry->name, NULL, entry->version);
        }
        pthread_mutex_unlock(&catalog->lock);
        while (count > 0)
            catalog->type->release(expired[--count], true);
    }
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
