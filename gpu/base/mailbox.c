#include "gpu/base/mailbox.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool gpu_mailbox_init(struct gpu_mailbox *mailbox)
{
    atomic_init(&mailbox->newest, NULL);
    atomic_init(&mailbox->asleep, false);
    mailbox->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return mailbox->bell_fd >= 0;
}

void gpu_mailbox_fini(struct gpu_mailbox *mailbox)
{
    close(mailbox->bell_fd);
}

void gpu_mailbox_ring(struct gpu_mailbox *mailbox)
{
    eventfd_write(mailbox->bell_fd, 1);
}

void gpu_mailbox_post(struct gpu_mailbox *mailbox, struct gpu_letter *letter)
{
    letter->next = atomic_load(&mailbox->newest);
    while (!atomic_compare_exchange_weak(&mailbox->newest, &letter->next, letter))
        continue;
    if (atomic_load(&mailbox->asleep) && atomic_exchange(&mailbox->asleep, false))
        gpu_mailbox_ring(mailbox);
}

static bool has_letter(struct gpu_mailbox *mailbox)
{
    return atomic_load(&mailbox->newest) != NULL;
}

struct gpu_letter *gpu_mailbox_take(struct gpu_mailbox *mailbox)
{
    struct gpu_letter *oldest = NULL;
    struct gpu_letter *letter =
        has_letter(mailbox) ? atomic_exchange(&mailbox->newest, NULL) : NULL;
    while (letter) {
        struct gpu_letter *older = letter->next;
        letter->next = oldest;
        oldest = letter;
        letter = older;
    }
    return oldest;
}

void gpu_mailbox_open_all(struct gpu_mailbox *mailbox)
{
    for (struct gpu_letter *next = gpu_mailbox_take(mailbox); next;) {
        struct gpu_letter *letter = next;
        next = letter->next;
        letter->open(letter);
    }
}

bool gpu_mailbox_spin(struct gpu_mailbox *mailbox, int64_t spin_ns)
{
    int64_t deadline_ns = clock_now_ns() + spin_ns;
    do {
        if (has_letter(mailbox))
            return true;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    } while (clock_now_ns() < deadline_ns);
    return false;
}

void gpu_mailbox_wait(struct gpu_mailbox *mailbox, int other_fd, int timeout_ms)
{
    struct pollfd watched[] = {{mailbox->bell_fd, POLLIN, 0}, {other_fd, POLLIN, 0}};
    if (timeout_ms == 0)
        return;
    /* The flag goes up before the last look, so a poster either is seen or sees the flag. */
    atomic_store(&mailbox->asleep, true);
    if (!has_letter(mailbox))
        poll(watched, COUNT_OF(watched), timeout_ms);
    atomic_store(&mailbox->asleep, false);
    eventfd_t rings;
    if (watched[0].revents)
        eventfd_read(mailbox->bell_fd, &rings);
}
