/* Reads and drops what a refused client is still sending. Closing at once would reset the
 * connection, and a client that sends before it reads would never see the refusal. */
#pragma once

#include "gpu/base/common.h"

#define SERVER_LINGER_NS (30 * NS_PER_SECOND)

struct server_linger;

struct server_linger *server_linger_create(void);
void server_linger_destroy(struct server_linger *linger);

/* Any thread. Takes over `fd`, a non-blocking socket or -1. */
void server_linger_adopt(struct server_linger *linger, int fd);
