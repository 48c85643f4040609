/* Finding entities of one kind by their fields, their place or their rank. */
#ifndef ML_WORLD_QUERY_H
#define ML_WORLD_QUERY_H
#include "world/world.h"

enum { ML_MAX_TERMS = 8 };

typedef struct {
    uint32_t field;
    bool range; /* a number from `min` to `max`, rather than `equals` */
    ml_value equals;
    double min, max;
} ml_term;

typedef enum { ML_ORDER_ID, ML_ORDER_NEAREST, ML_ORDER_LOWEST, ML_ORDER_HIGHEST } ml_order;

typedef struct {
    uint32_t kind;
    uint32_t term_count;
    ml_term terms[ML_MAX_TERMS];
    bool near;
    ml_id instance;       /* that `centre` is in */
    ml_geometry geometry; /* of that */
    ml_position centre;
    double radius;  /* may be infinite */
    ml_time time;   /* at which movers are placed; within the world's window */
    ml_order order; /* ties go by id */
    uint32_t order_field;
    ml_id after;  /* only greater ids */
    size_t limit; /* SIZE_MAX for all */
} ml_query;

typedef struct {
    double rank; /* ascending, whatever the order */
    ml_id id;
} ml_hit;

typedef ML_VEC(ml_hit) ml_hits;

/** Replaces `hits`. Returns the work done, rounded up to a power of two: like the hits, it depends
 *  only on the world's contents. */
size_t ml_world_query(const ml_world *world, const ml_query *query, ml_hits *hits);

/** Never 0. While it and the schema stay the same, so does what the query gives. */
uint64_t ml_query_stamp(const ml_world *world, const ml_query *query);

/** Tests one entity whose fields come from elsewhere, such as a transaction. */
typedef ml_value ml_field_source(void *context, uint32_t field);
bool ml_query_matches(const ml_world *world, const ml_query *query, ml_field_source *get,
                      void *context, double *rank);
void ml_hits_sort(ml_hits *hits, size_t limit);
#endif
