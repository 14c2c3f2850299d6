#include "api/data/room.h"

#include "api/data/data.h"

void api_room_enter(struct api_room_ticket *ticket, struct api_exchange *exchange)
{
    struct api_data *data = exchange->service->data;
    if (!data || ticket->is_inside)
        return;
    ticket->exchange = exchange;
    ticket->is_inside = true;
    ticket->departures_before = data->room.departures;
    data->room.jobs_inside++;
}

bool api_room_had_company(const struct api_room_ticket *ticket)
{
    const struct api_room *room = ticket->is_inside ? &ticket->exchange->service->data->room : NULL;
    return room && (room->jobs_inside > 1 || room->departures != ticket->departures_before);
}

void api_room_wake_next(struct api_data *data)
{
    struct api_room *room = &data->room;
    if (room->waiting_count == 0)
        return;
    pthread_mutex_lock(&data->lock);
    struct api_room_ticket *next = room->is_turn_taken ? NULL : TAILQ_FIRST(&room->waiting);
    if (next) {
        TAILQ_REMOVE(&room->waiting, next, link);
        room->waiting_count--;
        room->is_turn_taken = next->has_turn = true;
    }
    pthread_mutex_unlock(&data->lock);
    if (next)
        api_exchange_hand_back(next->exchange);
}

void api_room_leave(struct api_room_ticket *ticket, bool will_wait)
{
    if (!ticket->is_inside && !ticket->has_turn)
        return;
    struct api_data *data = ticket->exchange->service->data;
    data->room.departures += ticket->is_inside;
    data->room.jobs_inside -= ticket->is_inside;
    if (ticket->has_turn)
        data->room.is_turn_taken = false;
    ticket->is_inside = ticket->has_turn = false;
    if (!will_wait)
        api_room_wake_next(data);
}

enum api_status api_room_wait(struct api_room_ticket *ticket)
{
    struct api_data *data = ticket->exchange->service->data;
    pthread_mutex_lock(&data->lock);
    TAILQ_INSERT_TAIL(&data->room.waiting, ticket, link);
    data->room.waiting_count++;
    pthread_mutex_unlock(&data->lock);
    if (data->room.jobs_inside == 0)
        api_room_wake_next(data);
    return API_PENDING;
}

void api_room_watch(struct api_data *data)
{
    struct api_room *room = &data->room;
    int64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&data->lock);
    struct api_room_ticket *next = TAILQ_FIRST(&room->waiting);
    for (bool is_first = true; next; is_first = false) {
        struct api_room_ticket *ticket = next;
        next = TAILQ_NEXT(ticket, link);
        if (is_first || now_ns >= ticket->patience_ends_ns) {
            TAILQ_REMOVE(&room->waiting, ticket, link);
            room->waiting_count--;
            api_exchange_hand_back(ticket->exchange);
        }
    }
    pthread_mutex_unlock(&data->lock);
}
