/* What a router holds. Searches only read it. */
#ifndef ML_PATH_ROUTER_H
#define ML_PATH_ROUTER_H
#include "path/blockers.h"

typedef struct {
    enum { ML_CHANGE_BLOCK, ML_CHANGE_UNBLOCK, ML_CHANGE_ALLOW, ML_CHANGE_FORBID } kind;
    ml_point point;
    ml_team owner, mover;
} ml_router_change;

struct ml_router {
    ml_router_options options;
    ml_board board;
    ml_blockers blockers;
    ML_VEC(ml_router_change) pending;
};
#endif
