#include "api/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "api/http/media.h"

enum api_status api_exchange_admit(struct api_exchange *exchange, enum api_audience audience)
{
    if (exchange->request.caller <= audience)
        return API_OK;
    return api_fail(
        &exchange->problem, API_UNAUTHORIZED, NULL,
        "The token is missing or wrong. Send it as the header Authorization: Bearer TOKEN.");
}

enum api_status api_check_wanted(const _Atomic enum base_demand *demand,
                                 struct api_problem *problem)
{
    return base_demand_read(demand) == BASE_CANCELLED
               ? api_fail(problem, API_JOB_TIMEOUT, NULL, GPU_TIMEOUT_ADVICE)
               : API_OK;
}

bool api_exchange_receive(struct api_exchange *exchange, const char *data, size_t *bytes)
{
    enum api_status status = exchange->problem.status;
    while (!status && *bytes > 0) {
        size_t taken = *bytes;
        status = exchange->route->receive
                     ? exchange->route->receive(exchange, data, &taken)
                     : api_body_append(&exchange->body, data, taken, &exchange->problem);
        data += taken;
        *bytes -= taken;
    }
    if (status && status != API_PENDING) {
        api_body_fini(&exchange->body);
        *bytes = 0;
    }
    return status != API_PENDING;
}

bool api_exchange_answer(struct api_exchange *exchange)
{
    exchange->reply.status = 200;
    enum api_status status = exchange->problem.status;
    if (!status)
        status = exchange->route->answer(exchange);
    if (status == API_PENDING)
        return false;
    if (status)
        api_reply_set_problem(&exchange->reply, &exchange->problem);
    api_exchange_count(exchange, status);
    return true;
}

void api_exchange_count(const struct api_exchange *exchange, enum api_status status)
{
    struct api_counters *counters = &exchange->thread_state->counters;
    const struct api_route *route = exchange->route;
    size_t row =
        route && route->path ? 1 + (size_t)(route - exchange->service->routes) : API_NO_ROUTE;
    base_counter_add(&counters->requests[row][status], 1);
    if (status && route && route->runs_job)
        base_counter_add(&counters->failed_jobs, 1);
}

static void on_handed_back(struct base_message *message)
{
    struct api_exchange *exchange = CONTAINER_OF(message, struct api_exchange, message);
    exchange->wake(exchange);
}

void api_exchange_hand_back(struct api_exchange *exchange)
{
    exchange->message.handle = on_handed_back;
    base_mailbox_post(exchange->mailbox, &exchange->message);
}

/* A failure reaches the connection's thread through the exchange's problem. */
static void run_work(void *context, size_t subtask)
{
    (void)subtask;
    struct api_exchange *exchange = context;
    exchange->work(exchange);
    api_exchange_hand_back(exchange);
}

enum api_status api_exchange_post(struct api_exchange *exchange, struct base_task_runner *runner,
                                  enum api_status (*work)(struct api_exchange *exchange))
{
    exchange->task = (struct base_task){
        .run = run_work, .context = exchange, .subtask_count = 1, .demand = &exchange->demand};
    if (!exchange->work) {
        exchange->task.bytes = exchange->body.bytes;
        exchange->task.stale_ns =
            clock_now_ns() + exchange->service->engine->options.timeout_ns / 2;
    }
    exchange->work = work;
    base_task_runner_post(runner, &exchange->task);
    return API_PENDING;
}

enum api_status api_exchange_delegate(struct api_exchange *exchange,
                                      struct base_task_runner *runner,
                                      enum api_status (*work)(struct api_exchange *exchange))
{
    return exchange->work ? API_OK : api_exchange_post(exchange, runner, work);
}

enum api_status api_exchange_reply_at_length(struct api_exchange *exchange, char *text)
{
    if (!text)
        return api_fail_allocation(&exchange->problem);
    size_t bytes = strlen(text);
    struct gpu_buffer *buffer = &exchange->body.buffer;
    enum api_status status =
        api_memory_take(&exchange->service->memory, bytes, 0, buffer, &exchange->problem);
    if (!status) {
        api_reply_add_header(&exchange->reply, "Content-Type", API_TYPE_JSON);
        api_reply_add_part(&exchange->reply, memcpy(buffer->data, text, bytes), bytes);
    }
    free(text);
    return status;
}

void api_exchange_fini(struct api_exchange *exchange)
{
    if (exchange->state)
        exchange->route->end(exchange->state);
    api_body_fini(&exchange->body);
    api_reply_fini(&exchange->reply);
}
