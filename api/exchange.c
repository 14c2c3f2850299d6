#include "api/exchange.h"

#include "api/routes.h"

void api_exchange_begin(struct api_exchange *exchange)
{
    if (api_routes_find(exchange) || !exchange->route->begin)
        return;
    exchange->route->begin(exchange);
}

void api_exchange_receive(struct api_exchange *exchange, const char *data, size_t bytes)
{
    if (exchange->problem.status ||
        api_body_append(&exchange->body, data, bytes, &exchange->problem))
        api_body_fini(&exchange->body);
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
    struct api_tally *tally = &exchange->desk->tally;
    gpu_counter_add(&tally->requests[api_routes_number(exchange->route)][status], 1);
    if (status && exchange->route && exchange->route->runs_job)
        gpu_counter_add(&tally->failed_jobs, 1);
    return true;
}

/* A failure reaches the connection's thread through the exchange's problem. */
static void run_work(void *context, size_t step)
{
    (void)step;
    struct api_exchange *exchange = context;
    exchange->work(exchange);
    gpu_mailbox_post(exchange->mailbox, &exchange->letter);
}

static void on_work_done(struct gpu_letter *letter)
{
    struct api_exchange *exchange = CONTAINER_OF(letter, struct api_exchange, letter);
    exchange->wake(exchange);
}

enum api_status api_exchange_delegate(struct api_exchange *exchange, struct api_crew *crew,
                                      enum api_status (*work)(struct api_exchange *exchange))
{
    if (exchange->work)
        return API_OK;
    exchange->work = work;
    exchange->letter.open = on_work_done;
    exchange->task = (struct api_task){.run = run_work, .context = exchange, .steps = 1};
    api_crew_post(crew, &exchange->task);
    return API_PENDING;
}

void api_exchange_fini(struct api_exchange *exchange)
{
    if (exchange->state)
        exchange->route->end(exchange->state);
    api_body_fini(&exchange->body);
    api_reply_fini(&exchange->reply);
}
