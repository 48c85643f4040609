/* Which queries are a run of a compound index, and where that run is. */
#ifndef ML_WORLD_QUERY_PLAN_H
#define ML_WORLD_QUERY_PLAN_H
#include "world/counted_tree.h"
#include "world/query.h"

typedef struct {
    ml_sort sort;      /* the index's: the fields that must equal a value, and then the order's */
    uint32_t equal;    /* how many of the former there are */
    ml_tree_probe key; /* has their values */
    ml_term range;     /* on the next field, unless it is an equality */
    bool in_order;     /* the run is in the query's order; if not, that is by id */
} ml_query_plan;

/** False unless the query's matches are one run. It depends on the query and the schema alone. */
bool ml_plan_query(const ml_kind *kind, const ml_query *query, ml_query_plan *plan);
/** For the entities that meet one range or prefix. */
ml_query_plan ml_plan_term(const ml_term *term);

typedef struct {
    size_t first, end;
} ml_index_run;

ml_index_run ml_plan_run(const ml_query_plan *plan, const ml_query *query,
                         const ml_counted_tree *index);
#endif
