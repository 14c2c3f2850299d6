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
    return true;
}

void api_exchange_fini(struct api_exchange *exchange)
{
    if (exchange->state)
        exchange->route->end(exchange->state);
    api_body_fini(&exchange->body);
    api_reply_fini(&exchange->reply);
}
