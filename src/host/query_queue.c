#include "host/query_queue.h"

#include "base/clock.h"
#include "base/fair_share.h"
#include "base/idmap.h"
#include "base/thread.h"
#include "base/token_bucket.h"
#include "world/ordered.h"

/* A player with no query is remembered for this long, or one who waits for each answer before the
 * next would be a newcomer every time. By then their token bucket is full again. */
enum { REMEMBERED_MS = 1000 * ML_QUERY_BURST / ML_QUERIES_A_SECOND };
static const ml_rate_limit RATE = {ML_QUERIES_A_SECOND, ML_QUERY_BURST};

typedef struct {
    ml_waiting_query *first, *last;
    size_t count, bytes;
    uint64_t start;      /* of their next turn, in the queue's virtual time */
    uint64_t idle_since; /* monotonic milliseconds, while they have no query */
    ml_token_bucket rate;
    bool slow;
} sender;

struct ml_query_queue {
    pthread_mutex_t mutex;
    ml_idmap senders; /* by player */
    /* A sender is in one of these, except during their turn. */
    ml_ordered lanes[ML_LANES]; /* by `start` */
    ml_ordered idle;            /* by `idle_since` */
    uint64_t virtual_ns;        /* the latest `start` that has had its turn */
    size_t count, bytes;
};

ml_query_queue *ml_query_queue_new(void) {
    ml_query_queue *queue = ML_NEW(ml_query_queue);
    pthread_mutex_init(&queue->mutex, NULL);
    return queue;
}

static void drop_first(ml_query_queue *queue, sender *from) {
    ml_waiting_query *query = from->first;
    from->first = query->next;
    from->count--;
    from->bytes -= query->input.payload.size;
    queue->count--;
    queue->bytes -= query->input.payload.size;
    free(query);
}

void ml_query_queue_free(ml_query_queue *queue) {
    for (size_t i = 0; i < queue->senders.capacity; i++) {
        if (!queue->senders.slots[i].key) continue;
        sender *each = ml_idmap_pointer(&queue->senders, queue->senders.slots[i].key);
        while (each->first) drop_first(queue, each);
        free(each);
    }
    ml_idmap_free(&queue->senders);
    for (size_t i = 0; i < ML_LANES; i++) ml_ordered_free(&queue->lanes[i]);
    ml_ordered_free(&queue->idle);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

static void forget_idle(ml_query_queue *queue, uint64_t now_ms) {
    for (const ml_entry *first;
         (first = ml_ordered_first(&queue->idle)) && first->key + REMEMBERED_MS < now_ms;) {
        free(ml_idmap_pointer(&queue->senders, first->id));
        ml_idmap_remove(&queue->senders, first->id);
        ml_ordered_remove(&queue->idle, first->key, first->id);
    }
}

static void join_lane(ml_query_queue *queue, const sender *from, ml_id player) {
    ml_ordered_add(&queue->lanes[from->slow ? ML_LANE_SLOW : ML_LANE_QUICK], from->start, player);
}

ml_query_admission ml_query_queue_add(ml_query_queue *queue, const ml_input *input,
                                      uint64_t after_inputs, int64_t now_ms) {
    size_t size = input->payload.size;
    ML_SCOPED_LOCK(&queue->mutex);
    forget_idle(queue, (uint64_t)now_ms);
    sender *from = ml_idmap_pointer(&queue->senders, input->player);
    if (!input->player || ml_has_fair_share(from ? from->count : 0, queue->count, ML_MAX_QUERIES) ||
        ml_has_fair_share(from ? from->bytes : 0, queue->bytes + size, ML_MAX_QUERY_BYTES))
        return ML_QUERY_NO_ROOM;
    ml_token_bucket rate = from ? from->rate : (ml_token_bucket){0};
    if (!ml_token_bucket_spend(&rate, RATE, 1, now_ms)) return ML_QUERY_TOO_FAST;
    if (!from)
        ml_idmap_set(&queue->senders, input->player, (uintptr_t)(from = ML_NEW(sender)));
    else if (!from->first)
        ml_ordered_remove(&queue->idle, from->idle_since, input->player);

    ml_waiting_query *query = ml_realloc(NULL, 1, sizeof *query + size);
    *query = (ml_waiting_query){
        .input = {input->ticket, input->player, ml_slice_of("query"), {query->payload, size}},
        .after_inputs = after_inputs,
        .arrived = (double)now_ms / 1000};
    if (size) memcpy(query->payload, input->payload.data, size);
    if (from->first) {
        from->last->next = query;
    } else {
        from->first = query;
        from->start = ML_MAX(from->start, queue->virtual_ns);
        join_lane(queue, from, input->player);
    }
    from->last = query;
    from->rate = rate;
    from->count++;
    from->bytes += size;
    queue->count++;
    queue->bytes += size;
    return ML_QUERY_ADDED;
}

ml_waiting_query *ml_query_queue_next(ml_query_queue *queue, bool from_slow_lane) {
    ML_SCOPED_LOCK(&queue->mutex);
    ml_ordered *lane = &queue->lanes[ML_LANE_QUICK];
    const ml_entry *first = ml_ordered_first(lane),
                   *slow = from_slow_lane ? ml_ordered_first(&queue->lanes[ML_LANE_SLOW]) : NULL;
    if (slow && (!first || slow->key < first->key)) {
        lane = &queue->lanes[ML_LANE_SLOW];
        first = slow;
    }
    if (!first) return NULL;
    const sender *from = ml_idmap_pointer(&queue->senders, first->id);
    queue->virtual_ns = ML_MAX(queue->virtual_ns, from->start);
    ml_ordered_remove(lane, first->key, first->id);
    return from->first;
}

void ml_query_queue_end_turn(ml_query_queue *queue, ml_waiting_query *query, bool answered,
                             double seconds, ml_query_lane lane) {
    ml_id player = query->input.player;
    ML_SCOPED_LOCK(&queue->mutex);
    sender *from = ml_idmap_pointer(&queue->senders, player);
    from->start += (uint64_t)(seconds * 1e9);
    if (lane != ML_LANE_DEFERRED) from->slow = lane == ML_LANE_SLOW;
    if (answered) drop_first(queue, from);
    if (from->first)
        ml_ordered_add(&queue->lanes[lane], from->start, player);
    else
        ml_ordered_add(&queue->idle, from->idle_since = (uint64_t)ml_monotonic_ms(), player);
}

bool ml_query_queue_resume(ml_query_queue *queue) {
    ML_SCOPED_LOCK(&queue->mutex);
    ml_ordered *deferred = &queue->lanes[ML_LANE_DEFERRED];
    if (!deferred->count) return false;
    ml_cursor cursor = ml_ordered_seek(deferred, 0, 0);
    for (const ml_entry *each; (each = ml_cursor_next(&cursor));)
        join_lane(queue, ml_idmap_pointer(&queue->senders, each->id), each->id);
    ml_ordered_free(deferred);
    *deferred = (ml_ordered){0};
    return true;
}

size_t ml_query_queue_count(ml_query_queue *queue) {
    ML_SCOPED_LOCK(&queue->mutex);
    return queue->count;
}

bool ml_query_queue_has(ml_query_queue *queue, ml_query_lane lane) {
    ML_SCOPED_LOCK(&queue->mutex);
    return queue->lanes[lane].count;
}
