/* The queries that wait to run. It is a start-time fair queue: the next is that of the player whose
 * queries have lately taken the least time, so a cheap query passes any number of costly ones. Each
 * player's own stay in order. Any thread may add one, and the rest is for the tick thread. */
#ifndef ML_HOST_QUERY_QUEUE_H
#define ML_HOST_QUERY_QUEUE_H
#include "world/input.h"

typedef struct ml_query_queue ml_query_queue;

enum { ML_MAX_QUERIES = 20000, ML_MAX_QUERY_BYTES = 32 << 20 };
enum { ML_QUERIES_A_SECOND = 200, ML_QUERY_BURST = 2000 }; /* from one player */

typedef struct ml_waiting_query {
    struct ml_waiting_query *next;
    ml_input input;
    uint64_t after_inputs; /* the ml_engine_input_count that it must wait for, or 0 */
    double arrived;        /* in monotonic seconds */
    int interruptions;
    uint8_t payload[];
} ml_waiting_query;

/** Where a player waits, after one of their queries has had its turn. */
typedef enum {
    ML_LANE_QUICK,
    ML_LANE_SLOW,     /* it took long, or was interrupted */
    ML_LANE_DEFERRED, /* it cannot run before ml_query_queue_resume */
    ML_LANES,
} ml_query_lane;

ml_query_queue *ml_query_queue_new(void);
void ml_query_queue_free(ml_query_queue *queue);

typedef enum {
    ML_QUERY_ADDED,
    ML_QUERY_NO_ROOM,  /* the player has their share of it, as ml_has_fair_share says */
    ML_QUERY_TOO_FAST, /* over the player's rate, which counts all their connections */
} ml_query_admission;

/** Copies the query. `now_ms` is monotonic. */
ml_query_admission ml_query_queue_add(ml_query_queue *queue, const ml_input *input,
                                      uint64_t after_inputs, int64_t now_ms);
/** The query whose turn it is, or NULL. End its turn before asking again. */
ml_waiting_query *ml_query_queue_next(ml_query_queue *queue, bool from_slow_lane);
/** With `answered` the query is freed, and otherwise it stays its player's next. */
void ml_query_queue_end_turn(ml_query_queue *queue, ml_waiting_query *query, bool answered,
                             double seconds, ml_query_lane lane);
/** Takes the deferred players back. False if there were none. */
bool ml_query_queue_resume(ml_query_queue *queue);

size_t ml_query_queue_count(ml_query_queue *queue);
/** Whether any player waits in the lane. */
bool ml_query_queue_has(ml_query_queue *queue, ml_query_lane lane);
#endif
