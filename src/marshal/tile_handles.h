/* Handles of tiles that were not stored when a handler asked for them.
 *
 * Lua cannot make a table equal an entity, so a handle is a light userdata too, with a number above
 * every id. If the handler goes on to store the tile, the handle stands for that entity until the
 * event ends: the id goes into Lua as the handle, and the handle comes out as the id.
 *
 * They belong to the event that the calling thread is running. */
#ifndef ML_MARSHAL_TILE_HANDLES_H
#define ML_MARSHAL_TILE_HANDLES_H
#include "base/buffer.h"
#include "base/idmap.h"

#define ML_FIRST_TILE_HANDLE UINT64_C(100000000000000)

typedef struct {
    int32_t x, y;
    bool names_instance; /* the game has instances, so its places say which map they are on */
    uint64_t instance;
    uint64_t id; /* 0 until the tile is stored */
} ml_tile_handle;

typedef struct {
    ML_VEC(ml_tile_handle) list;
    ml_idmap by_site, by_id; /* to handles */
} ml_tile_handles;

extern _Thread_local ml_tile_handles ml_event_tile_handles;

/** NULL unless it is a handle. Valid until another is made. */
static inline ml_tile_handle *ml_tile_handle_find(uint64_t value) {
    if (value < ML_FIRST_TILE_HANDLE) return NULL;
    uint64_t index = value - ML_FIRST_TILE_HANDLE;
    return index < ml_event_tile_handles.list.count ? &ml_event_tile_handles.list.items[index]
                                                    : NULL;
}

static inline bool ml_has_unstored_tiles(void) {
    return ml_event_tile_handles.list.count > ml_event_tile_handles.by_id.count;
}

/** What Lua knows an entity by. */
static inline uint64_t ml_tile_handle_or_id(uint64_t id) {
    uint64_t handle = ml_idmap_get(&ml_event_tile_handles.by_id, id);
    return handle ? handle : id;
}

/** The reverse. A handle whose tile is not stored stays as it is, and is no entity's id. */
static inline uint64_t ml_tile_handle_resolve(uint64_t value) {
    const ml_tile_handle *handle = ml_tile_handle_find(value);
    return handle && handle->id ? handle->id : value;
}

/** The handle of a tile that is not stored, which is the same one until it is. */
uint64_t ml_tile_handle_at(ml_tile_handle place);
void ml_tile_handle_bind(uint64_t handle, uint64_t id);
/** Appends the place of a tile that is not stored. */
void ml_tile_handle_encode(const ml_tile_handle *handle, ml_buffer *out);
/** Call it when an event ends, or begins again. */
void ml_tile_handles_forget(void);
#endif
