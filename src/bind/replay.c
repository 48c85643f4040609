/* `database:replay`, a part of `marchland.store`. */
#include "tools/replay.h"
#include "base/clock.h"
#include "base/json.h"
#include "bind/peek.h"
#include "bind/store.h"
#include "tools/map_diff.h"
#include "world/appends.h"

#define REPLAY "marchland.Replay"

static ml_replay *check_replay(lua_State *L) {
    ml_replay *replay = luaL_checkudata(L, 1, REPLAY);
    if (!replay->engine) luaL_error(L, "the replay has ended");
    return replay;
}

static int replay_end(lua_State *L) {
    ml_replay_end(luaL_checkudata(L, 1, REPLAY));
    return 0;
}

static void push_troubles(lua_State *L, const ml_tick *tick) {
    lua_newtable(L);
    ml_reader notes = ml_reader_of(ml_buffer_slice(&tick->notes));
    int count = 0;
    for (ml_note note; ml_note_next(&notes, &note);) {
        ml_slice trouble = note.type == ML_NOTE_FAULT   ? note.body
                           : note.type == ML_NOTE_REPLY ? ml_codec_get(note.body, "error")
                                                        : (ml_slice){0};
        if (!trouble.size) continue;
        ml_lua_decode(L, trouble);
        lua_rawseti(L, -2, ++count);
    }
}

static int replay_step(lua_State *L) {
    ml_replay *replay = check_replay(L);
    ml_error error;
    ml_tick *tick = ml_replay_step(replay, ml_lua_to_slice(L, 2), &error);
    if (!tick) return ml_lua_failure(L, error.message);
    lua_createtable(L, 0, 2);
    ml_lua_set_flag(L, "same", replay->recorded->hash == ml_engine_world(replay->engine)->hash);
    push_troubles(L, tick);
    lua_setfield(L, -2, "troubles");
    ml_tick_release(tick);
    return 1;
}

static int replay_peek(lua_State *L) {
    ml_replay *replay = check_replay(L);
    ml_engine_set_wall_time(replay->engine, ml_wall_ms());
    return ml_lua_peek(L, replay->engine);
}

static int replay_state(lua_State *L) {
    ml_replay *replay = check_replay(L);
    lua_createtable(L, 0, 3);
    ml_lua_push_world_summary(L, replay->recorded);
    lua_setfield(L, -2, "recorded");
    ml_lua_push_world_summary(L, ml_engine_world(replay->engine));
    lua_setfield(L, -2, "replayed");
    ml_lua_set_number(L, "inputs", (double)replay->inputs);
    return 1;
}

static int replay_manifests(lua_State *L) {
    ml_replay *replay = check_replay(L);
    ml_lua_decode(L, ml_buffer_slice(&replay->recorded->manifest));
    ml_lua_decode(L, ml_buffer_slice(&ml_engine_world(replay->engine)->manifest));
    return 2;
}

static int replay_map_changes(lua_State *L) {
    ml_replay *replay = check_replay(L);
    ml_buffer changes = {0};
    ml_error error;
    bool ok =
        ml_diff_maps(ml_buffer_slice(&replay->recorded->rules),
                     ml_buffer_slice(&ml_engine_world(replay->engine)->rules), &changes, &error);
    if (ok) ml_lua_decode(L, ml_buffer_slice(&changes));
    ml_buffer_free(&changes);
    return ok ? 1 : ml_lua_failure(L, error.message);
}

static void set_position(lua_State *L, const char *key, ml_position at) {
    lua_createtable(L, 0, 2);
    ml_lua_set_number(L, "x", at.x);
    ml_lua_set_number(L, "y", at.y);
    lua_setfield(L, -2, key);
}

static int replay_moved(lua_State *L) {
    enum { MOST_LISTED = 1000 };
    ml_replay *replay = check_replay(L);
    const ml_world *before = replay->recorded, *after = ml_engine_world(replay->engine);
    int count = 0;
    lua_newtable(L);
    for (const ml_kind *kind = before->kinds; kind < before->kinds + before->kind_count; kind++) {
        ml_cursor cursor = ml_ordered_seek(&kind->by_id, 0, 0);
        for (const ml_entry *entry; !kind->internal && (entry = ml_cursor_next(&cursor));) {
            ml_record record = ml_world_find(after, entry->id);
            ml_position from, to;
            if (!record.kind || !ml_record_position(after, record, before->time, &to) ||
                !ml_record_position(before, ml_world_find(before, entry->id), before->time,
                                    &from) ||
                (from.x == to.x && from.y == to.y) || ++count > MOST_LISTED)
                continue;
            lua_createtable(L, 0, 4);
            ml_lua_set_text(L, "kind", kind->name);
            ml_lua_set_number(L, "entity", (double)entry->id);
            set_position(L, "from", from);
            set_position(L, "to", to);
            lua_rawseti(L, -2, count);
        }
    }
    lua_pushinteger(L, count);
    return 2;
}

static bool has_field(const ml_world *world, size_t kind, uint32_t field) {
    return kind < world->kind_count && field < world->kinds[kind].field_count;
}

static int replay_dropped(lua_State *L) {
    ml_replay *replay = check_replay(L);
    const ml_world *before = replay->recorded, *after = ml_engine_world(replay->engine);
    size_t kind = (size_t)luaL_checkinteger(L, 2), lists = 0, items = 0;
    uint32_t field = (uint32_t)luaL_checkinteger(L, 3);
    luaL_argcheck(L, has_field(before, kind, field) && has_field(after, kind, field), 3,
                  "both worlds must have the field");
    ml_cursor cursor = ml_ordered_seek(&before->kinds[kind].by_id, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) {
        ml_record now = ml_world_find(after, entry->id);
        size_t had = ml_items_of(ml_record_get(ml_world_find(before, entry->id), field)).count,
               has = now.kind ? ml_items_of(ml_record_get(now, field)).count : had;
        lists += has < had;
        items += has < had ? had - has : 0;
    }
    lua_pushnumber(L, (double)items);
    lua_pushnumber(L, (double)lists);
    return 2;
}

/* A number stays one, and anything else becomes text. */
static void set_value(lua_State *L, const char *key, ml_value value) {
    if (ml_is_number(value)) {
        ml_lua_set_number(L, key, ml_to_number(value));
        return;
    }
    ml_buffer encoded = {0}, shown = {0};
    const ml_plan *plan = ml_to_plan(value);
    ml_value_encode(&encoded, value);
    if (plan)
        ml_buffer_printf(&shown, "a plan that reaches (%g, %g) at %.0f ms",
                         plan->points[plan->count - 1].x, plan->points[plan->count - 1].y,
                         (double)ml_plan_arrival(plan));
    else
        ml_json_value(&shown, ml_buffer_slice(&encoded));
    ml_lua_set_text(L, key, ml_buffer_cstring(&shown));
    ml_buffer_free(&encoded);
    ml_buffer_free(&shown);
}

static void report(void *context, const ml_difference *difference) {
    lua_State *L = context;
    lua_pushvalue(L, 2);
    lua_createtable(L, 0, 5);
    ml_lua_set_text(L, "kind", difference->kind);
    ml_lua_set_number(L, "entity",
                      (double)(difference->recorded ? difference->recorded : difference->replayed));
    if (difference->field) {
        ml_lua_set_text(L, "field", difference->field);
        set_value(L, "recorded", difference->before);
        set_value(L, "replayed", difference->after);
    } else {
        ml_lua_set_text(L, "only", difference->recorded ? "recorded" : "replayed");
    }
    lua_call(L, 1, 0);
}

static int replay_compare(lua_State *L) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    ml_replay_compare(check_replay(L), report, L);
    return 0;
}

int ml_lua_replay(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", replay_end},
        {"close", replay_end},
        {"compare", replay_compare},
        {"dropped", replay_dropped},
        {"manifests", replay_manifests},
        {"map_changes", replay_map_changes},
        {"moved", replay_moved},
        {"peek", replay_peek},
        {"state", replay_state},
        {"step", replay_step},
        {NULL, NULL},
    };
    ml_database *database = ml_lua_check_database(L, 1);
    uint64_t sequence = ml_lua_check_id(L, 2, "sequence");
    ml_replay_options options = {.workers = 1};
    ML_READ_OPTIONS(L, 3, ML_OPTION("workers", options.workers, .high = ML_MAX_WORKERS),
                    ML_OPTION("cache", options.cache), ML_OPTION("displace", options.displace),
                    {.key = "map"}, {.key = "bundle"});
    lua_getfield(L, 3, "map");
    lua_getfield(L, 3, "bundle");
    options.map = ml_lua_to_slice(L, -2);
    options.bundle = ml_lua_to_slice(L, -1);
    ml_replay *replay = ml_lua_new_object(L, sizeof *replay, REPLAY, methods);
    ml_error error;
    if (ml_replay_begin(replay, database, sequence, &options, &error)) return 1;
    ml_replay_end(replay);
    return ml_lua_failure(L, error.message);
}
