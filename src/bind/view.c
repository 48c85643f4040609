/* `marchland.view`: scenes and viewers without sockets. meta/view.lua describes it. */
#include "marshal/args.h"
#include "marshal/value.h"
#include "view/map_description.h"
#include "view/viewer.h"
#include "view/wire.h"

#define SCENE "marchland.view.scene"
#define VIEWER "marchland.view.viewer"
enum { MAX_REQUEST_BYTES = 64 << 10 };

typedef struct {
    ml_scene *scene;
    ml_view_scratch *scratch;
    ml_buffer description;
    bool failed;
} bound_scene;

typedef struct {
    bound_scene *owner;
    ml_viewer *viewer;
    ml_buffer buffer;
    ml_buffer sent; /* messages not yet taken, each sized */
} bound_viewer;

static void keep(void *context, ml_slice message) {
    ml_buffer_sized(&((bound_viewer *)context)->sent, message);
}

static bound_viewer *check_viewer(lua_State *L) {
    bound_viewer *self = luaL_checkudata(L, 1, VIEWER);
    if (!self->viewer || !self->owner->scene || self->owner->failed)
        luaL_error(L, "the scene is no longer usable");
    return self;
}

static int viewer_free(lua_State *L) {
    bound_viewer *self = luaL_checkudata(L, 1, VIEWER);
    ml_viewer_free(self->viewer);
    ml_buffer_free(&self->buffer);
    ml_buffer_free(&self->sent);
    self->viewer = NULL;
    return 0;
}

static int ask(lua_State *L, bool (*handle)(ml_viewer *, ml_slice, ml_error *)) {
    bound_viewer *self = check_viewer(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    ml_error error;
    self->buffer.size = 0;
    bool ok = ml_lua_encode(L, 2, &self->buffer, MAX_REQUEST_BYTES, &error) &&
              handle(self->viewer, ml_buffer_slice(&self->buffer), &error);
    return ml_lua_outcome(L, ok, &error);
}

static int viewer_enable(lua_State *L) { return ask(L, ml_viewer_enable); }
static int viewer_look(lua_State *L) { return ask(L, ml_viewer_look); }
static int viewer_pull(lua_State *L) { return ask(L, ml_viewer_pull); }

static int viewer_update(lua_State *L) {
    ml_viewer_update(check_viewer(L)->viewer, lua_toboolean(L, 2));
    return 0;
}

static int viewer_hears(lua_State *L) {
    ml_viewer *viewer = check_viewer(L)->viewer;
    lua_pushboolean(L,
                    ml_viewer_hears(viewer, (ml_id)ml_lua_check_whole(L, 2, "id", 1, ML_MAX_ID)));
    return 1;
}

static int viewer_take(lua_State *L) {
    bound_viewer *self = check_viewer(L);
    lua_newtable(L);
    lua_newtable(L);
    ml_reader in = ml_reader_of(ml_buffer_slice(&self->sent));
    for (int count = 1; ml_reader_more(&in); count++) {
        ml_slice message = ml_read_sized(&in);
        self->buffer.size = 0;
        ml_wire_to_json(ml_scene_policy(self->owner->scene), message, &self->buffer);
        ml_lua_push_slice(L, ml_buffer_slice(&self->buffer));
        lua_rawseti(L, -3, count);
        ml_lua_push_slice(L, message);
        lua_rawseti(L, -2, count);
    }
    self->sent.size = 0;
    return 2;
}

static int viewer_discard(lua_State *L) {
    bound_viewer *self = check_viewer(L);
    lua_pushnumber(L, (double)self->sent.size);
    self->sent.size = 0;
    return 1;
}

static bound_scene *check_scene(lua_State *L) {
    bound_scene *self = luaL_checkudata(L, 1, SCENE);
    if (!self->scene || self->failed) luaL_error(L, "the scene is no longer usable");
    return self;
}

static int scene_free(lua_State *L) {
    bound_scene *self = luaL_checkudata(L, 1, SCENE);
    ml_view_scratch_free(self->scratch);
    ml_scene_free(self->scene);
    ml_buffer_free(&self->description);
    *self = (bound_scene){0};
    return 0;
}

static int scene_step(lua_State *L) {
    bound_scene *self = check_scene(L);
    ml_time time = ml_lua_check_whole(L, 2, "time", 0, ML_MAX_ID);
    int64_t clock_ms = ml_lua_check_whole(L, 3, "clock_ms", 0, ML_MAX_ID);
    ml_error error;
    if (luaL_optstring(L, 4, NULL))
        self->failed = !ml_scene_apply(self->scene, ml_lua_to_slice(L, 4), &error);
    if (self->failed) return luaL_error(L, "%s", error.message);
    ml_scene_advance(self->scene, time, clock_ms);
    return 0;
}

static int scene_map(lua_State *L) {
    bound_scene *self = check_scene(L);
    ml_scene_map found;
    if (!ml_scene_find_map(self->scene, luaL_optstring(L, 2, ""), &found)) return 0;
    ml_buffer *description = &self->description;
    description->size = 0;
    ml_map_describe(found.map, description);
    ml_lua_push_slice(L, ml_buffer_slice(description));
    ml_lua_push_slice(L, found.tiles);
    lua_pushnumber(L, (double)ml_scene_world(self->scene)->sequence);
    return 3;
}

static int scene_viewer(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"look", viewer_look},     {"pull", viewer_pull}, {"update", viewer_update},
        {"hears", viewer_hears},   {"take", viewer_take}, {"discard", viewer_discard},
        {"enable", viewer_enable}, {"__gc", viewer_free}, {NULL, NULL},
    };
    bound_scene *owner = check_scene(L);
    ml_id player = (ml_id)ml_lua_check_whole(L, 2, "player", 0, ML_MAX_ID);
    bound_viewer *self = ml_lua_new_object(L, sizeof *self, VIEWER, methods);
    ml_lua_anchor(L, 1);
    self->owner = owner;
    self->viewer = ml_viewer_new(owner->scratch, player, (ml_sink){keep, self});
    return 1;
}

static int scene_new(lua_State *L) {
    static const luaL_Reg methods[] = {{"step", scene_step},
                                       {"viewer", scene_viewer},
                                       {"map", scene_map},
                                       {"__gc", scene_free},
                                       {NULL, NULL}};
    bool dev = lua_isboolean(L, 1) && lua_toboolean(L, 1);
    bound_scene *self = ml_lua_new_object(L, sizeof *self, SCENE, methods);
    self->scene = ml_scene_new(dev);
    self->scratch = ml_view_scratch_new(self->scene);
    return 1;
}

int luaopen_marchland_view(lua_State *L) {
    static const luaL_Reg functions[] = {{"scene", scene_new}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
