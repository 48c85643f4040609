#include "marshal/tile_handles.h"

#include "base/codec.h"

_Thread_local ml_tile_handles ml_event_tile_handles;

uint64_t ml_tile_handle_at(ml_tile_handle place) {
    ml_tile_handles *handles = &ml_event_tile_handles;
    uint64_t site = ml_hash_pair(place.instance, (uint64_t)place.y << 32 | (uint32_t)place.x);
    uint64_t *known = ml_idmap_put(&handles->by_site, site | 1);
    if (!*known || ml_tile_handle_find(*known)->id) { /* one that was stored has been removed */
        *known = ML_FIRST_TILE_HANDLE + handles->list.count;
        ML_PUSH(handles->list, place);
    }
    return *known;
}

void ml_tile_handle_bind(uint64_t handle, uint64_t id) {
    ml_tile_handle_find(handle)->id = id;
    ml_idmap_set(&ml_event_tile_handles.by_id, id, handle);
}

void ml_tile_handle_encode(const ml_tile_handle *handle, ml_buffer *out) {
    ml_encode_map(out, 2 + handle->names_instance);
    if (handle->names_instance) {
        ml_encode_text(out, "$instance");
        if (handle->instance)
            ml_encode_ref(out, handle->instance);
        else
            ml_encode_bool(out, false);
    }
    ml_encode_text(out, "x");
    ml_encode_number(out, handle->x);
    ml_encode_text(out, "y");
    ml_encode_number(out, handle->y);
}

void ml_tile_handles_forget(void) {
    ml_tile_handles *handles = &ml_event_tile_handles;
    if (!handles->list.count) return;
    free(handles->list.items);
    ml_idmap_free(&handles->by_site);
    ml_idmap_free(&handles->by_id);
    *handles = (ml_tile_handles){0};
}
