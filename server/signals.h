/* SIGINT and SIGTERM, as a descriptor to wait on. The main thread alone. */
#pragma once

/* Before any thread starts, so that none of them is interrupted. Returns a descriptor that becomes
 * readable at the first signal, or -1. */
int server_signals_init(void);

/* Lets the signals in. The second ends the process at once. */
void server_signals_allow(void);

/* Holds them back, for the next process image. */
void server_signals_defer(void);

/* In case what follows waits for a stuck GPU. 0 seconds calls it off. */
void server_signals_exit_after(unsigned seconds, int status);

struct gpu_mappings;

/* Once, and with NULL before they are destroyed. A bus error in one of them then fails the jobs
 * that use it, and not the process. */
void server_signals_guard(struct gpu_mappings *mappings);
