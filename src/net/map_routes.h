/* The HTTP routes of the scene's maps. A file is brought up to date only when it is asked for. */
#ifndef ML_NET_MAP_ROUTES_H
#define ML_NET_MAP_ROUTES_H
#include "net/connection.h"

typedef struct ml_map_routes ml_map_routes;

ml_map_routes *ml_map_routes_new(ml_sockets *sockets);
/** Takes NULL. */
void ml_map_routes_free(ml_map_routes *routes);
/** The file as the scene now has it, or NULL if the path is no map's. Valid until the next call. */
const ml_static_file *ml_map_routes_find(ml_map_routes *routes, const char *path);
#endif
