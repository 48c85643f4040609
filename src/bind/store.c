/* `marchland.store`: reading, copying and replacing stored worlds. See meta/store.lua. */
#include "bind/store.h"

#include <errno.h>
#include <unistd.h>

#include "host/process.h"
#include "store/folder.h"
#include "store/jsonl.h"
#include "world/schema.h"

#define IMPORT "marchland.Import"
#define LOCK "marchland.FolderLock"

/* ML_LAST_KEY for nil. */
static uint64_t opt_sequence(lua_State *L, int index) {
    return lua_isnoneornil(L, index) ? ML_LAST_KEY : ml_lua_check_id(L, index, "sequence");
}

static ml_table check_table(lua_State *L, int index) {
    return (ml_table)ml_lua_check_name(L, index, "table", ml_table_names);
}

/* A database that is open for reading */

static int database_close(lua_State *L) {
    ml_database **database = luaL_checkudata(L, 1, ML_LUA_DATABASE);
    if (*database) (*database)->close(*database);
    *database = NULL;
    return 0;
}

static bool push_row(void *context, const ml_row *row, ml_error *error) {
    (void)error;
    lua_State *L = context;
    lua_createtable(L, 0, 3);
    ml_lua_set_number(L, "key", (double)row->key);
    ml_lua_set_number(L, "wall_ms", (double)row->wall_ms);
    ml_lua_push_slice(L, row->bytes);
    lua_setfield(L, -2, "bytes");
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
    return true;
}

static int database_rows(lua_State *L) {
    ml_database *database = ml_lua_check_database(L, 1);
    ml_range range = {check_table(L, 2), ml_lua_check_id(L, 3, "first"), opt_sequence(L, 4)};
    ml_error error;
    lua_newtable(L);
    return database->read(database, range, push_row, L, &error) ? 1
                                                                : ml_lua_failure(L, error.message);
}

static int database_span(lua_State *L) {
    ml_database *database = ml_lua_check_database(L, 1);
    ml_range range = ml_whole_table(check_table(L, 2));
    ml_error error;
    if (!database->narrow(database, &range, &error)) return ml_lua_failure(L, error.message);
    lua_createtable(L, 0, 2);
    if (range.first > range.last) return 1;
    ml_lua_set_number(L, "first", (double)range.first);
    ml_lua_set_number(L, "last", (double)range.last);
    return 1;
}

static int database_find(lua_State *L) {
    uint64_t sequence;
    ml_error error;
    if (!ml_history_find(ml_lua_check_database(L, 1), (int64_t)luaL_checknumber(L, 2), &sequence,
                         &error))
        return ml_lua_failure(L, error.message);
    lua_pushnumber(L, (double)sequence);
    return 1;
}

static bool restore_copy(lua_State *L, ml_restored *restored, ml_error *error) {
    if (!ml_history_restore(ml_lua_check_database(L, 1), opt_sequence(L, 2), ML_WORLD_COPY,
                            restored, error))
        return false;
    if (restored->world->sequence) return true;
    ml_world_free(restored->world);
    return ml_fail(error, "the store holds no world yet");
}

static int return_summary(lua_State *L, ml_restored *restored, bool ok, const ml_error *error) {
    ml_lua_push_world_summary(L, restored->world);
    ml_lua_set_number(L, "wall_ms", (double)restored->wall_ms);
    ml_world_free(restored->world);
    return ok ? 1 : ml_lua_failure(L, error->message);
}

static int database_summary(lua_State *L) {
    ml_restored restored;
    ml_error error;
    if (!restore_copy(L, &restored, &error)) return ml_lua_failure(L, error.message);
    return return_summary(L, &restored, true, &error);
}

static int database_map_fingerprint(lua_State *L) {
    ml_restored restored;
    ml_error error;
    if (!restore_copy(L, &restored, &error)) return ml_lua_failure(L, error.message);
    ml_lua_decode(L, ml_codec_get(ml_buffer_slice(&restored.world->manifest), "map"));
    ml_world_free(restored.world);
    return 1;
}

static void push_value(lua_State *L, ml_value value) {
    if (ml_is_number(value))
        lua_pushnumber(L, ml_to_number(value));
    else if (ml_is_ref(value))
        ml_lua_push_entity(L, ml_to_ref(value));
    else if (value == ML_TRUE || value == ML_FALSE)
        lua_pushboolean(L, value == ML_TRUE);
    else
        ml_lua_decode(L, ml_value_bytes(value));
}

static void push_fields(lua_State *L, ml_record record) {
    lua_newtable(L);
    for (uint32_t field = ML_BUILTIN_FIELDS; field < record.kind->field_count; field++) {
        ml_value value = ml_record_get(record, field);
        if (value == ML_NIL) continue;
        push_value(L, value);
        lua_setfield(L, -2, record.kind->fields[field].name);
    }
}

static int database_each_entity(lua_State *L) {
    int count = ml_lua_check_list(L, 2, "kinds");
    luaL_checktype(L, 3, LUA_TFUNCTION);
    ml_restored restored;
    ml_error error;
    if (!ml_history_restore(ml_lua_check_database(L, 1), ML_LAST_KEY, ML_WORLD_COPY, &restored,
                            &error))
        return ml_lua_failure(L, error.message);
    const ml_world *world = restored.world;
    bool raised = false;
    for (int i = 1; !raised && i <= count; i++) {
        lua_rawgeti(L, 2, i);
        int name = lua_gettop(L), kind = ml_world_kind_number(world, luaL_checkstring(L, name));
        if (kind < 0) continue;
        ml_cursor cursor = ml_ordered_seek(&world->kinds[kind].by_id, 0, 0);
        for (const ml_entry *entry; !raised && (entry = ml_cursor_next(&cursor));) {
            lua_pushvalue(L, 3);
            lua_pushvalue(L, name);
            lua_pushnumber(L, (double)entry->id);
            push_fields(L, ml_world_find(world, entry->id));
            raised = lua_pcall(L, 3, 0, 0) != 0;
        }
    }
    ml_world_free(restored.world);
    return raised ? lua_error(L) : ml_lua_outcome(L, true, &error);
}

static int database_export(lua_State *L) {
    const char *path = luaL_optstring(L, 3, NULL);
    ml_restored restored;
    ml_error error;
    if (!restore_copy(L, &restored, &error)) return ml_lua_failure(L, error.message);
    FILE *file = path ? fopen(path, "we") : stdout;
    bool ok = file && ml_jsonl_write(restored.world, file);
    if (!ok) ml_fail(&error, "cannot write %s: %s", path ? path : "the output", strerror(errno));
    if (file && path) fclose(file);
    return return_summary(L, &restored, ok, &error);
}

static int database_copy(lua_State *L) {
    ml_error error;
    bool ok = ml_history_back_up(ml_lua_check_database(L, 1), luaL_checkstring(L, 3),
                                 opt_sequence(L, 2), &error);
    return ml_lua_outcome(L, ok, &error);
}

static int store_read(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", database_close},
        {"close", database_close},
        {"copy", database_copy},
        {"each_entity", database_each_entity},
        {"export", database_export},
        {"find", database_find},
        {"map_fingerprint", database_map_fingerprint},
        {"replay", ml_lua_replay},
        {"rows", database_rows},
        {"span", database_span},
        {"summary", database_summary},
        {NULL, NULL},
    };
    const char *path = luaL_checkstring(L, 1);
    ml_database **database = ml_lua_new_object(L, sizeof(ml_database *), ML_LUA_DATABASE, methods);
    ml_error error;
    *database = ml_store_read(path, &error);
    return *database ? 1 : ml_lua_fail(L, &error);
}

/* A world that was read from JSON Lines */

static ml_world *check_import(lua_State *L) { return *(ml_world **)luaL_checkudata(L, 1, IMPORT); }

static int import_free(lua_State *L) {
    ml_world_free(check_import(L));
    return 0;
}

static int import_manifest(lua_State *L) {
    ml_lua_decode(L, ml_buffer_slice(&check_import(L)->manifest));
    return 1;
}

static int import_kind_of(lua_State *L) {
    ml_record record = ml_world_find(check_import(L), ml_lua_to_entity(L, 2));
    lua_pushstring(L, record.kind ? record.kind->name : NULL);
    return 1;
}

static int import_each_value(lua_State *L) {
    const ml_world *world = check_import(L);
    for (uint32_t number = 0; number < world->kind_count; number++) {
        const ml_kind *kind = &world->kinds[number];
        for (uint32_t field = ML_BUILTIN_FIELDS; field < kind->field_count; field++)
            for (size_t row = 0; kind->fields[field].values && row < kind->rows.count; row++) {
                if (kind->fields[field].values[row] == kind->fields[field].zero) continue;
                lua_pushvalue(L, 2);
                lua_pushnumber(L, (double)kind->rows.items[row]);
                lua_pushinteger(L, number + 1);
                lua_pushinteger(L, field + 1);
                push_value(L, kind->fields[field].values[row]);
                lua_call(L, 4, 0);
            }
    }
    return 0;
}

static int import_save(lua_State *L) {
    const ml_world *world = check_import(L);
    int64_t now_ms = ml_wall_ms();
    ml_row rules[] = {
        {ML_TABLE_VERSIONS, world->rules_version, now_ms, ml_lua_to_slice(L, 3)},
        {ML_TABLE_BUNDLES, world->rules_version, now_ms, ml_buffer_slice(&world->rules)}};
    ml_error error;
    ml_database *to = ml_sqlite_open(luaL_checkstring(L, 2), ML_DATABASE_WRITE, &error);
    bool ok = to && ml_history_checkpoint(to, world, now_ms, &error) &&
              to->write(to, rules, ML_COUNT(rules), &error);
    if (to) to->close(to);
    return ml_lua_outcome(L, ok, &error);
}

static int store_import(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", import_free},       {"each_value", import_each_value},
        {"kind_of", import_kind_of}, {"manifest", import_manifest},
        {"save", import_save},       {NULL, NULL},
    };
    const char *path = luaL_optstring(L, 1, NULL);
    ml_world **world = ml_lua_new_object(L, sizeof(ml_world *), IMPORT, methods);
    FILE *file = path ? fopen(path, "re") : stdin;
    if (!file) return ml_lua_failure(L, lua_pushfstring(L, "%s: %s", path, strerror(errno)));
    ml_error error;
    bool edited;
    *world = ml_jsonl_read(file, path ? path : "standard input", &edited, &error);
    if (path) fclose(file);
    if (!*world) return ml_lua_failure(L, error.message);
    lua_pushboolean(L, edited);
    return 2;
}

/* Files and folders */

static int store_add_audit(lua_State *L) {
    ml_slice entry = ml_lua_check_slice(L, 2);
    ml_error error;
    ml_database *to = ml_sqlite_open(luaL_checkstring(L, 1), ML_DATABASE_WRITE, &error);
    bool ok = to && ml_history_add_audit(to, entry, &error);
    if (to) to->close(to);
    return ml_lua_outcome(L, ok, &error);
}

static int store_audit_offline(lua_State *L) {
    ml_store_options options = {luaL_checkstring(L, 1), .url = luaL_optstring(L, 2, NULL)};
    ml_slice entry = ml_lua_check_slice(L, 3);
    ml_error error;
    return ml_lua_outcome(L, ml_store_audit_offline(&options, entry, &error), &error);
}

static int store_verify(lua_State *L) {
    ml_error error;
    return ml_lua_outcome(L, ml_store_verify(luaL_checkstring(L, 1), &error), &error);
}

static int store_publish(lua_State *L) {
    ml_error error;
    return ml_lua_outcome(
        L, ml_file_publish(luaL_checkstring(L, 1), luaL_checkstring(L, 2), &error), &error);
}

void ml_lua_push_compaction(lua_State *L, const ml_compaction *done) {
    lua_createtable(L, 0, 5);
    ml_lua_set_number(L, "bytes_before", (double)done->bytes_before);
    ml_lua_set_number(L, "bytes_after", (double)done->bytes_after);
    ml_lua_set_number(L, "first_tick", (double)done->first.sequence);
    ml_lua_set_number(L, "first_wall_ms", (double)done->first.wall_ms);
    if (*done->problem.message) ml_lua_set_text(L, "problem", done->problem.message);
}

static int store_compact(lua_State *L) {
    ml_compaction done =
        ml_store_compact_offline(luaL_checkstring(L, 1), luaL_optstring(L, 2, NULL),
                                 (int64_t)luaL_checknumber(L, 3), ml_lua_to_slice(L, 4));
    ml_lua_push_compaction(L, &done);
    return 1;
}

static int store_is_url(lua_State *L) {
    lua_pushboolean(L, ml_driver_for(luaL_checkstring(L, 1)) != NULL);
    return 1;
}

static int store_await(lua_State *L) {
    const char *url = luaL_checkstring(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    ml_process_exit_on_signals(true);
    bool raised = false;
    for (ml_error reason; !raised && ml_store_is_down(url, &reason);) {
        lua_pushvalue(L, 2);
        lua_pushstring(L, reason.message);
        raised = lua_pcall(L, 1, 0, 0) != 0;
    }
    ml_process_exit_on_signals(false);
    return raised ? lua_error(L) : 0;
}

static int store_resolve(lua_State *L) {
    char *path = ml_file_resolve(luaL_checkstring(L, 1));
    lua_pushstring(L, path);
    free(path);
    return 1;
}

typedef struct {
    int folder, file;
    ml_database *claimed; /* NULL unless it has a URL */
} lock;

static int lock_release(lua_State *L) {
    lock *self = luaL_checkudata(L, 1, LOCK);
    if (self->claimed) self->claimed->close(self->claimed);
    if (self->folder >= 0) close(self->folder);
    if (self->file >= 0) close(self->file);
    *self = (lock){-1, -1, NULL};
    return 0;
}

static int lock_replace(lua_State *L) {
    lock *self = luaL_checkudata(L, 1, LOCK);
    luaL_argcheck(L, self->claimed, 1, "it holds no URL");
    ml_error error;
    ml_database *to = self->claimed;
    bool ok = to->replace(to, ml_lua_check_database(L, 2), lua_toboolean(L, 3), &error);
    return ml_lua_outcome(L, ok, &error);
}

static int store_lock(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", lock_release}, {"release", lock_release}, {"replace", lock_replace}, {NULL, NULL}};
    const char *folder = luaL_checkstring(L, 1), *url = luaL_optstring(L, 2, NULL);
    lock *self = ml_lua_new_object(L, sizeof *self, LOCK, methods);
    ml_error error;
    *self = (lock){ml_folder_lock(folder, &error), -1, NULL};
    if (url && self->folder >= 0) self->claimed = ml_store_claim(url, self->folder, &error);
    char *path = ml_path_with(folder, ML_WORLD_FILE);
    bool ok = url ? self->claimed != NULL
                  : self->folder >= 0 && ml_sqlite_lock(path, &self->file, &error);
    free(path);
    return ok ? 1 : ml_lua_failure(L, error.message);
}

int luaopen_marchland_store(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"add_audit", store_add_audit},
        {"audit_offline", store_audit_offline},
        {"await", store_await},
        {"compact", store_compact},
        {"import", store_import},
        {"is_url", store_is_url},
        {"lock", store_lock},
        {"map_digest", ml_lua_map_digest},
        {"map_fingerprint", ml_lua_map_fingerprint},
        {"publish", store_publish},
        {"read", store_read},
        {"resolve", store_resolve},
        {"verify", store_verify},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
