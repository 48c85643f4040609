/* The queue of searches that are too long for a handler. Each gets a slice of work a tick, while
 * their armies wait.
 *
 * A search is a `$search` entity, and the first few by rank share each tick's work. Its `credit` is
 * the work granted so far, and it ends on the tick when that covers the whole search, so the
 * searchers here are only caches: after a restart one call catches up. New blockers or terrain void
 * the credit and double the slice, so that no amount of building can starve it. */
#include "base/builder.h"
#include "engine/state.h"

enum { MOST_DOUBLINGS = 20 };

static size_t front_of_queue(const ml_engine *engine, ml_id ids[ML_ACTIVE_SEARCHES]) {
    ml_cursor cursor =
        ml_ordered_seek(ml_role_index(engine->world->searches, ML_SEARCH_RANK), 0, 0);
    size_t count = 0;
    for (const ml_entry *entry; count < ML_ACTIVE_SEARCHES && (entry = ml_cursor_next(&cursor));)
        ids[count++] = entry->id;
    return count;
}

static ml_active_search *cache_for(ml_engine *engine, ml_id id, const ml_id *active, size_t count) {
    ml_active_search *spare = engine->searches;
    for (ml_active_search *cache = engine->searches; cache < engine->searches + ML_ACTIVE_SEARCHES;
         cache++) {
        if (cache->id == id) return cache;
        bool in_use = false;
        for (size_t i = 0; i < count; i++) in_use |= cache->id == active[i];
        if (!in_use) spare = cache;
    }
    spare->id = id;
    spare->credit = 0;
    return spare;
}

static ml_item stored_member(void *request, const char *key, const char *inner) {
    ml_slice value = ml_codec_get(*(ml_slice *)request, key);
    return ml_codec_head(inner ? ml_codec_get(value, inner) : value);
}

static ml_id instance_of(ml_record search) {
    ml_slice request = ml_value_bytes(ml_role_get(search, ML_SEARCH_REQUEST));
    return (ml_id)ml_codec_head(ml_codec_get(request, "instance")).number;
}

static void search_up_to(ml_engine *engine, ml_active_search *cache, ml_record search,
                         int64_t credit) {
    ml_slice stored = ml_value_bytes(ml_role_get(search, ML_SEARCH_REQUEST));
    const ml_space *space = ml_routing_space(&engine->routing, instance_of(search));
    if (!space || !ml_finder_read_request(&cache->finder, &engine->routing, space, stored_member,
                                          &stored, NULL)) {
        cache->status = ML_PATH_UNSUPPORTED; /* a reload took its class away */
        cache->finder.work = 0;
    } else if (!cache->credit) {
        cache->status = ml_finder_search(&cache->finder, credit + 1, false);
    } else if (cache->status == ML_PATH_OVER_BUDGET && cache->finder.work <= credit) {
        cache->status = ml_finder_search(&cache->finder, credit + 1 - cache->finder.work, true);
    }
    cache->credit = credit;
}

static void finish(ml_engine *engine, ml_active_search *cache, ml_path_status status,
                   ml_time time) {
    const ml_route *route = &cache->finder.route;
    ML_SCOPED_BUFFER(payload);
    ml_builder map = ml_build_map(&payload);
    ml_put_text(&map, "status", ml_path_status_name(status));
    ml_put_string(&map, "route",
                  (ml_slice){(const uint8_t *)route->items,
                             status == ML_PATH_OK ? route->count * sizeof *route->items : 0});
    ml_builder_end(&map);
    ml_engine_run_now(engine, (ml_event){.name = ml_slice_of("routed"),
                                         .payload = ml_buffer_slice(&payload),
                                         .subject = cache->id,
                                         .time = time});
    cache->id = 0;
}

void ml_search_queue_advance(ml_engine *engine, ml_time time) {
    ml_id active[ML_ACTIVE_SEARCHES];
    size_t count = front_of_queue(engine, active);
    if (count) ml_routing_commit(&engine->routing);
    int64_t most = engine->rules->task_route_work;
    for (size_t i = 0; i < count; i++) {
        ml_record search = ml_world_find(engine->world, active[i]);
        if (!search.kind) continue; /* the handler of an earlier one has cancelled it */
        int64_t slice =
            ML_MAX(1, engine->rules->tick_route_work / (int64_t)count)
            << ML_MIN((int64_t)ml_role_number(search, ML_SEARCH_RESTARTS), MOST_DOUBLINGS);
        int64_t credit = ML_MIN((int64_t)ml_role_number(search, ML_SEARCH_CREDIT) + slice, most);
        ml_active_search *cache = cache_for(engine, active[i], active, count);
        search_up_to(engine, cache, search, credit);
        ml_role_set_number(engine->world, search, ML_SEARCH_CREDIT, (double)credit);
        if (cache->status != ML_PATH_OVER_BUDGET && cache->finder.work <= credit)
            finish(engine, cache, cache->status, time);
        else if (credit == most)
            finish(engine, cache, ML_PATH_OVER_BUDGET, time);
    }
}

void ml_search_queue_restart(ml_engine *engine) {
    ml_idmap *changed = &engine->routing.changed;
    if (!changed->count) return;
    ml_cursor cursor = ml_ordered_seek(&engine->world->searches->by_id, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) {
        ml_record search = ml_world_find(engine->world, entry->id);
        if (!(int64_t)ml_role_number(search, ML_SEARCH_CREDIT) ||
            !ml_idmap_find(changed, ml_space_key(instance_of(search))))
            continue;
        ml_role_set_number(engine->world, search, ML_SEARCH_CREDIT, 0);
        ml_role_set_number(engine->world, search, ML_SEARCH_RESTARTS,
                           ml_role_number(search, ML_SEARCH_RESTARTS) + 1);
        for (size_t i = 0; i < ML_ACTIVE_SEARCHES; i++)
            if (engine->searches[i].id == entry->id) engine->searches[i].id = 0;
    }
    ml_idmap_clear(changed);
}
