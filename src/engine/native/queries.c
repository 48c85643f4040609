/* Finding, counting and ranking entities. */
#include <stdio.h>

#include "engine/native/members.h"

enum { QUERY_INSTRUCTIONS = 40, FILTER_INSTRUCTIONS = 40, LONG_SCAN = 512 };

static double option(lua_State *L, const char *key, double otherwise) {
    lua_getfield(L, 2, key);
    double value = lua_isnumber(L, -1) ? lua_tonumber(L, -1) : otherwise;
    lua_pop(L, 1);
    return value;
}

static double item(lua_State *L, int table, int index) {
    lua_rawgeti(L, table, index);
    double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value;
}

static ml_value kept_value(lua_State *L, ml_worker *worker, int index) {
    ml_value value = ml_native_value(L, worker, index);
    ml_txn_keep(worker->txn, value);
    return value;
}

static void read_ranges(lua_State *L, ml_worker *worker, ml_query *query) {
    lua_getfield(L, 2, "ranges");
    int ranges = lua_gettop(L);
    for (int i = 1; i < (int)lua_objlen(L, ranges) && query->term_count < ML_MAX_TERMS; i += 3) {
        ml_term *term = &query->terms[query->term_count++];
        lua_rawgeti(L, ranges, i + 1);
        if (lua_type(L, -1) == LUA_TSTRING)
            *term = (ml_term){.type = ML_TERM_PREFIX, .value = kept_value(L, worker, ranges + 1)};
        else
            *term = (ml_term){0, ML_TERM_RANGE, 0, lua_tonumber(L, -1), item(L, ranges, i + 2)};
        term->field = (uint32_t)item(L, ranges, i);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static void read_order(lua_State *L, ml_query *query) {
    query->order = (ml_order)option(L, "order", ML_ORDER_ID);
    query->sort.count = query->order == ML_ORDER_NEAREST;
    if (query->order != ML_ORDER_FIELDS) return;
    lua_getfield(L, 2, "keys");
    int keys = lua_gettop(L);
    for (int i = 1; i < (int)lua_objlen(L, keys) && query->sort.count < ML_MAX_KEYS; i += 2)
        query->sort.keys[query->sort.count++] =
            (ml_sort_key){(uint16_t)item(L, keys, i), item(L, keys, i + 1) < 0};
    lua_pop(L, 1);
}

static void read_options(lua_State *L, ml_worker *worker, ml_query *query) {
    query->radius = option(L, "radius", -1);
    query->near = query->radius >= 0;
    if (query->near) {
        query->centre = (ml_position){option(L, "x", 0), option(L, "y", 0)};
        lua_getfield(L, 2, "instance");
        query->instance = ml_lua_to_entity(L, -1);
        query->geometry = ml_txn_geometry(worker->txn, query->instance);
        lua_pop(L, 1);
    }
    read_order(L, query);
    ml_id after = (ml_id)option(L, "after", 0);
    if (after) ml_txn_locate(worker->txn, query, after, query->after);
    query->above = (ml_id)option(L, "above", 0);
    double limit = option(L, "limit", INFINITY);
    query->limit = limit < 1e15 ? (size_t)limit : SIZE_MAX;
    read_ranges(L, worker, query);
}

static void begin_query(lua_State *L, const ml_worker *worker, ml_query *query) {
    ml_vm_charge(L, QUERY_INSTRUCTIONS);
    *query = (ml_query){.kind = (uint32_t)lua_tointeger(L, 1),
                        .read_only = worker->read_only,
                        .of_first_release = worker->rules->setup->of_first_release,
                        .time = ML_MAX(worker->event->time, worker->world->places->from),
                        .limit = SIZE_MAX};
}

static ml_term equality(lua_State *L, ml_worker *worker, uint32_t field, int index) {
    return (ml_term){.field = field, .value = kept_value(L, worker, index)};
}

void ml_native_query(lua_State *L, ml_worker *worker, ml_query *query) {
    int top = lua_gettop(L);
    begin_query(L, worker, query);
    if (lua_istable(L, 2)) read_options(L, worker, query);
    for (int i = 3; i < top && query->term_count < ML_MAX_TERMS; i += 2)
        query->terms[query->term_count++] =
            equality(L, worker, (uint32_t)lua_tointeger(L, i), i + 1);
}

/* NULL if the game has indexed all that it could. */
static const char *unindexed_field(const ml_kind *kind, const ml_query *query) {
    uint32_t keys = query->order == ML_ORDER_FIELDS ? query->sort.count : 0;
    for (uint32_t i = 0; i < query->term_count + keys; i++) {
        uint32_t number = i < query->term_count ? query->terms[i].field
                                                : query->sort.keys[i - query->term_count].field;
        const ml_field *field = number == ML_KEY_ID ? NULL : &kind->fields[number];
        if (field && !field->indexed && field->name[0] != '$') return field->name;
    }
    return NULL;
}

/* A long list is costly with any index. A stored error of release 0.1.0 had no advice. */
static void advise(lua_State *L, const ml_kind *kind, const ml_query *query, size_t work,
                   size_t hits) {
    char advice[ML_VM_ADVICE_BYTES];
    const char *field = unindexed_field(kind, query);
    if (query->of_first_release || kind->internal || hits > work / 4) return;
    if (field)
        snprintf(advice, sizeof advice, "Most went on searching: give %s.%s `index = true`",
                 kind->name, field);
    else
        snprintf(advice, sizeof advice,
                 "Most went on searching the kind %s in a way that no index serves. See \"Cost\" "
                 "in docs/finding.md",
                 kind->name);
    ml_vm_advise(L, (int64_t)work, advice);
}

static const ml_hits *run_query(lua_State *L, ml_worker *worker, const ml_query *query) {
    size_t work;
    const ml_hits *hits = ml_txn_query(worker->txn, query, &work);
    if (hits->built_index) ml_vm_restart_stopwatch(L);
    if (work >= LONG_SCAN) advise(L, &worker->world->kinds[query->kind], query, work, hits->count);
    ml_vm_charge(L, (int64_t)(work + hits->count));
    return hits;
}

/* To the list on top of the stack, which has `count` items. Returns how many it then has. */
static int append_hits(lua_State *L, const ml_hits *hits, int count) {
    for (size_t i = 0; i < hits->count; i++) {
        ml_lua_push_entity(L, hits->items[i].id);
        lua_rawseti(L, -2, ++count);
    }
    return count;
}

static int push_hits(lua_State *L, ml_worker *worker, const ml_query *query) {
    const ml_hits *hits = run_query(L, worker, query);
    lua_createtable(L, (int)hits->count, 0);
    append_hits(L, hits, 0);
    ml_lua_mark_list(L);
    return 1;
}

static int find(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_query query;
    ml_native_query(L, worker, &query);
    return push_hits(L, worker, &query);
}

static size_t run_count(lua_State *L, ml_worker *worker, ml_query query) {
    query.counts = true;
    query.limit = SIZE_MAX;
    return run_query(L, worker, &query)->total;
}

static int count_matches(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_query query;
    ml_native_query(L, worker, &query);
    size_t total = run_count(L, worker, query);
    lua_pushnumber(L, (double)ML_MIN(total, query.limit));
    return 1;
}

static int rank(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_query query;
    ml_native_query(L, worker, &query);
    ml_id id = (ml_id)option(L, "of", 0);
    if (!ml_txn_matches(worker->txn, &query, id)) return 0;
    ml_txn_locate(worker->txn, &query, id, query.before);
    size_t ahead = run_count(L, worker, query);
    if (ahead >= query.limit) return 0;
    lua_pushnumber(L, (double)ahead + 1);
    return 1;
}

static int find_in_kinds(lua_State *L) {
    enum { COLUMNS = 1, VALUE };
    ml_worker *worker = ml_native_worker(L);
    ml_query query;
    begin_query(L, worker, &query);
    query.terms[query.term_count++] = equality(L, worker, 0, VALUE);
    lua_newtable(L);
    for (int i = 1, last = (int)lua_objlen(L, COLUMNS), count = 0; i < last; i += 2) {
        query.kind = (uint32_t)item(L, COLUMNS, i);
        query.terms[0].field = (uint32_t)item(L, COLUMNS, i + 1);
        count = append_hits(L, run_query(L, worker, &query), count);
    }
    return 1;
}

/* A filter of `ml.find` that has only equalities, `near` an entity, `within` and `limit`. Each
 * value is an index on the stack, or 0. */
typedef struct {
    struct {
        uint32_t field;
        int value;
    } terms[ML_MAX_TERMS];
    int term_count, near, within, limit;
} simple_filter;

static bool is_simple(lua_State *L, ml_txn *txn, ml_member_type type, int index) {
    double number = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
    switch (type) {
    case ML_MEMBER_REF:
    case ML_MEMBER_NEAR: return ml_txn_kind(txn, ml_lua_to_entity(L, index)) != ML_NO_KIND;
    case ML_MEMBER_NUMBER: return isfinite(number);
    case ML_MEMBER_BOOL: return lua_isboolean(L, index);
    case ML_MEMBER_STRING: return ml_native_is_text(L, index);
    case ML_MEMBER_WITHIN: return isfinite(number) && number >= 0;
    case ML_MEMBER_LIMIT: return number >= 0 && number < 1e15 && number == floor(number);
    default: return false;
    }
}

/* Lua's order of keys differs between workers, so the terms are sorted, and nothing is charged. */
static bool read_filter(lua_State *L, ml_txn *txn, simple_filter *filter) {
    const ml_native_state *state = ml_native_state_of(L);
    int kind = (int)lua_tointeger(L, 1);
    luaL_checkstack(L, 2 * (ML_MAX_TERMS + 5), "reading a filter");
    for (lua_pushnil(L); lua_next(L, 2); lua_pushvalue(L, -2)) {
        int value = lua_gettop(L);
        ml_member member = ml_member_find(state, ml_member_key(L, -2, kind, ML_MEMBER_FILTER));
        if (!is_simple(L, txn, member.type, value)) return false;
        if (member.type == ML_MEMBER_NEAR) {
            filter->near = value;
        } else if (member.type == ML_MEMBER_WITHIN) {
            filter->within = value;
        } else if (member.type == ML_MEMBER_LIMIT) {
            filter->limit = value;
        } else if (filter->term_count < ML_MAX_TERMS) {
            int at = filter->term_count++;
            for (; at && filter->terms[at - 1].field > member.number; at--)
                filter->terms[at] = filter->terms[at - 1];
            filter->terms[at].field = member.number;
            filter->terms[at].value = value;
        } else {
            return false;
        }
    }
    return filter->near || !filter->within;
}

static bool read_centre(lua_State *L, ml_worker *worker, int index, ml_query *query) {
    ml_subject centre = ml_native_subject(L, worker, index);
    if (!ml_native_locate(L, worker, centre, worker->event->time, &query->centre)) return false;
    query->near = true;
    query->order = ML_ORDER_NEAREST;
    query->sort.count = 1;
    query->instance = ml_txn_instance(worker->txn, centre.id);
    query->geometry = ml_txn_geometry(worker->txn, query->instance);
    return true;
}

static int find_simply(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    simple_filter filter = {0};
    if (!lua_istable(L, 2) || lua_getmetatable(L, 2) || !read_filter(L, worker->txn, &filter))
        return 0;
    ml_query query;
    begin_query(L, worker, &query);
    ml_vm_charge(L, FILTER_INSTRUCTIONS);
    if (filter.near && !read_centre(L, worker, filter.near, &query)) return 0;
    query.radius = filter.within ? lua_tonumber(L, filter.within) : INFINITY;
    if (filter.limit) query.limit = (size_t)lua_tonumber(L, filter.limit);
    for (int i = 0; i < filter.term_count; i++)
        query.terms[query.term_count++] =
            equality(L, worker, filter.terms[i].field, filter.terms[i].value);
    return push_hits(L, worker, &query);
}

/* Only a reload asks this, and a reload is never speculative. */
static int holding_data(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_kind *kind = &worker->world->kinds[lua_tointeger(L, 1)];
    uint32_t field = (uint32_t)lua_tointeger(L, 2);
    ml_value usual = ml_native_value(L, worker, 3);
    lua_Integer count = 0;
    for (uint32_t row = 0; row < kind->rows.count; row++)
        count += kind->rows.items[row] &&
                 !ml_value_equal(ml_record_get((ml_record){kind, row}, field), usual);
    ml_value_free(usual);
    lua_pushinteger(L, count);
    return 1;
}

typedef struct {
    ml_id id;
    double number;
} extreme;

static void note_extreme(extreme *greatest, ml_id id, double number) {
    if (!greatest->id || !(number <= greatest->number)) *greatest = (extreme){id, number};
}

static void append_entity(lua_State *L, ml_id id) {
    ml_lua_push_entity(L, id);
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
}

/* Only a reload asks this too. It reads what is committed, and not the transaction's own writes. */
static int samples(lua_State *L) {
    ml_kind *kind = &ml_native_worker(L)->world->kinds[lua_tointeger(L, 1)];
    uint32_t field = (uint32_t)lua_tointeger(L, 2);
    extreme least = {0}, most = {0}, fraction = {0};
    ml_idmap seen = {0};
    ML_VEC(ml_id) ids = {0};
    for (uint32_t row = 0; row < kind->rows.count; row++) {
        ml_id id = kind->rows.items[row];
        ml_value value = ml_record_get((ml_record){kind, row}, field);
        if (id && ml_is_number(value)) {
            double number = ml_to_number(value);
            note_extreme(&least, id, -number);
            note_extreme(&most, id, number);
            if (number != floor(number)) fraction.id = id;
        } else if (id && !ml_idmap_find(&seen, ml_mix(ml_value_hash(value)) | 1)) {
            ml_idmap_put(&seen, ml_mix(ml_value_hash(value)) | 1);
            ML_PUSH(ids, id);
        }
    }
    ml_idmap_free(&seen);
    lua_createtable(L, 0, 0);
    if (least.id) append_entity(L, least.id), append_entity(L, most.id);
    if (fraction.id) append_entity(L, fraction.id);
    for (size_t i = 0; i < ids.count; i++) append_entity(L, ids.items[i]);
    free(ids.items);
    return 1;
}

const luaL_Reg ml_native_queries[] = {{"find", find},
                                      {"count", count_matches},
                                      {"rank", rank},
                                      {"find_in_kinds", find_in_kinds},
                                      {"find_simply", find_simply},
                                      {"holding_data", holding_data},
                                      {"samples", samples},
                                      {NULL, NULL}};
