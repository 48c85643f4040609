/* What a replay needs of the router beyond its public header. */
#ifndef ML_PATH_RELEASED_ROUTES_H
#define ML_PATH_RELEASED_ROUTES_H
#include "marchland/path.h"

/** Until a rebuild, jump point search finds every route, and so breaks ties as 0.1.0 did. */
void ml_router_drop_hierarchy(ml_router *router);
#endif
