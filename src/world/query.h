/* Finding and counting entities of one kind by their fields, their place or their rank. */
#ifndef ML_WORLD_QUERY_H
#define ML_WORLD_QUERY_H
#include "world/hits.h"
#include "world/world.h"

typedef enum {
    ML_TERM_EQUALS, /* nil is also a ref to an entity that has gone */
    ML_TERM_RANGE,  /* a number from `min` to `max` */
    ML_TERM_PREFIX, /* text that begins with `value` */
} ml_term_type;

typedef struct {
    uint32_t field;
    ml_term_type type;
    ml_value value;
    double min, max;
} ml_term;

typedef enum { ML_ORDER_ID, ML_ORDER_NEAREST, ML_ORDER_FIELDS } ml_order;

typedef struct {
    uint32_t kind;
    uint32_t term_count;
    ml_term terms[ML_MAX_TERMS];
    bool counts;    /* it asks only how many there are, and has no limit */
    bool read_only; /* it is asked by a run that can change nothing */
    /* For a replay of release 0.1.0. That had no compound indexes, took no ref for nil because its
     * entity had gone, and in any order took `after` for an id that hits are `above`. */
    bool of_first_release;
    ml_id above;
    bool near;
    ml_id instance;       /* that `centre` is in */
    ml_geometry geometry; /* of that */
    ml_position centre;
    double radius; /* may be infinite */
    ml_time time;  /* at which movers are placed; within the world's window */
    ml_order order;
    /* Nearest first has one key, the distance. If the first is a number field, entities that have
     * no number there do not match. */
    ml_sort sort;
    /* Tuples in that order, between which the hits lie. With an id of 0, that end is open. */
    uint64_t after[1 + ML_MAX_KEYS], before[1 + ML_MAX_KEYS];
    size_t limit; /* SIZE_MAX for all */
} ml_query;

/** Whether a ref to an entity that has gone meets the term. */
static inline bool ml_term_takes_gone(const ml_query *query, const ml_term *term) {
    return term->value == ML_NIL && !query->of_first_release;
}

/** Replaces `hits`. Returns the work done, coarsely: like the hits, it depends only on the world's
 *  contents and schema. */
size_t ml_world_query(const ml_world *world, const ml_query *query, ml_hits *hits);

/** Never 0. While it and the schema stay the same, so does what the query gives. */
uint64_t ml_query_stamp(const ml_world *world, const ml_query *query);

/** Lists the fields through which an entity's removal may change how the query sees another. */
uint32_t ml_query_dangling(const ml_world *world, const ml_query *query,
                           uint32_t fields[ML_MAX_COLUMNS]);

/** One entity, whose fields may come from elsewhere, such as a transaction. With `existing`, `get`
 *  gives nil for a ref to an entity that has gone. */
typedef struct {
    ml_id id;
    ml_value (*get)(void *context, uint32_t field, bool existing);
    void *context;
} ml_query_subject;

/** Writes the entity's place in the query's order: a tuple of 1 + ML_MAX_KEYS words at most. */
void ml_query_locate(const ml_world *world, const ml_query *query, ml_query_subject subject,
                     uint64_t *tuple);
/** If it does, this writes its tuple too. */
bool ml_query_matches(const ml_world *world, const ml_query *query, ml_query_subject subject,
                      uint64_t *tuple);

/** Adds an entity that matches. */
static inline void ml_query_add(const ml_query *query, ml_hits *hits, const uint64_t *tuple) {
    if (query->counts) {
        hits->total++;
    } else if (query->order == ML_ORDER_FIELDS) {
        ML_PUSH(*hits, (ml_hit){.tuple = hits->tuples.count, .id = tuple[0]});
        for (uint32_t i = 0; i <= query->sort.count; i++) ML_PUSH(hits->tuples, tuple[i]);
    } else {
        double distance = query->order == ML_ORDER_NEAREST ? ml_to_number(tuple[1]) : 0;
        ML_PUSH(*hits, (ml_hit){.distance = distance, .id = tuple[0]});
    }
}

/** Sorts what was added, and keeps the first `limit`. */
static inline void ml_query_sort(const ml_query *query, ml_hits *hits, size_t limit) {
    if (query->order == ML_ORDER_FIELDS)
        ml_hits_sort_by(hits, &query->sort, limit);
    else
        ml_hits_sort(hits, limit);
}
#endif
