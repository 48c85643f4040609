/* Reads a request for a route into a finder. */
#include "engine/routing/finder.h"
#include "marshal/route_options.h"

/* Stores an option's value, which Lua has checked, unless it is nil. */
static bool store_option(const ml_option *option, ml_item value, ml_error *error) {
    if (value.tag == ML_TAG_NIL) return true;
    if (option->names) {
        uint32_t *index = option->to;
        for (*index = 0; option->names[*index]; ++*index)
            if (ml_slice_is(value.bytes, option->names[*index])) return true;
        return ml_fail(error, "there is no %s \"%.*s\"", option->key, (int)value.bytes.size,
                       value.bytes.data);
    }
    switch (option->type) {
    case ML_TO_BOOL: *(bool *)option->to = value.tag == ML_TAG_TRUE; break;
    case ML_TO_DOUBLE: *(double *)option->to = value.number; break;
    case ML_TO_64: *(int64_t *)option->to = (int64_t)value.number; break;
    default: *(int32_t *)option->to = (int32_t)value.number;
    }
    return true;
}

static ml_position read_position(ml_request_source *get, void *context, const char *key) {
    const double far = 1e9; /* off any map, and still a tile */
    return (ml_position){fmax(-far, fmin(get(context, key, "x").number, far)),
                         fmax(-far, fmin(get(context, key, "y").number, far))};
}

bool ml_finder_read_request(ml_finder *finder, const ml_routing *routing, const ml_space *space,
                            ml_request_source *get, void *context, ml_error *error) {
    finder->routing = routing;
    finder->space = space;
    finder->from = read_position(get, context, "from");
    finder->to = read_position(get, context, "to");
    finder->free = get(context, "free", NULL).tag == ML_TAG_TRUE;
    finder->query = (ml_path_query){.from = ml_position_tile(finder->from),
                                    .to = ml_position_tile(finder->to),
                                    .team = (ml_team)get(context, "side", NULL).number,
                                    .algo = routing->setup->options.algo};
    const ml_option options[] = {ML_ROUTE_OPTIONS(finder->query)};
    for (size_t i = 0; i < ML_COUNT(options); i++)
        if (!store_option(&options[i], get(context, options[i].key, NULL), error)) return false;
    ml_slice class = get(context, "class", NULL).bytes;
    finder->class = ml_class_number(routing->setup, class);
    if (finder->class < 0)
        return ml_fail(error, "there is no movement class \"%.*s\"", (int)class.size, class.data);
    finder->router = space->routers->classes[finder->class];
    if (!finder->router) return true;
    if (space->routers->generation && finder->query.algo == ML_ALGO_JPS &&
        !ml_router_supports(finder->router, &(ml_path_query){.algo = ML_ALGO_JPS}, NULL))
        finder->query.algo = ML_ALGO_EXACT; /* rules have made the map uneven */
    return ml_router_supports(finder->router, &finder->query, error);
}
