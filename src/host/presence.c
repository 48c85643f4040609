#include "host/presence.h"

#include "base/builder.h"

enum { LOGOUTS_A_TICK = 500 };

/* Just before the first online player whose gateway's id is at least this. */
static ml_cursor seek(const ml_server *server, uint64_t gateway) {
    return ml_ordered_seek(ml_role_index(server->world->players, ML_PLAYER_GATEWAY),
                           ml_value_key(ml_from_number((double)gateway)), 0);
}

/* Gives the next online player's gateway, or 0 after the last. */
static uint64_t next_player(const ml_server *server, ml_cursor *cursor, ml_record *player) {
    const ml_entry *entry = ml_cursor_next(cursor);
    if (!entry) return 0;
    *player = ml_world_find(server->world, entry->id);
    ml_value gateway = ml_role_get(*player, ML_PLAYER_GATEWAY);
    return ml_is_number(gateway) ? (uint64_t)ml_to_number(gateway) : 0;
}

/* Returns how many it found, up to `most`. Their replies go to no ticket. */
static size_t log_out(ml_server *server, uint64_t gateway, bool lost, size_t most) {
    ML_SCOPED_BUFFER(payload);
    ml_cursor cursor = seek(server, gateway);
    size_t count = 0;
    for (ml_record player; count < most && next_player(server, &cursor, &player) == gateway;
         count++) {
        payload.size = 0;
        ml_builder map = ml_build_map(&payload);
        ml_put_number(&map, "gateway", (double)gateway);
        ml_put_number(&map, "session", ml_role_number(player, ML_PLAYER_SESSION));
        if (lost) ml_put_bool(&map, "lost", true);
        ml_builder_end(&map);
        ml_engine_submit(server->engine, &(ml_input){0, ml_record_id(player), ml_slice_of("logout"),
                                                     ml_buffer_slice(&payload)});
    }
    return count;
}

static bool is_lost(const ml_server *server, uint64_t gateway) {
    if (gateway == server->gateway_id) return false;
    const ml_relay *relay = &server->relay;
    return gateway < ML_FIRST_EDGE_GATEWAY || !relay->context ||
           relay->has_lost_edge(relay->context, gateway);
}

void ml_presence_log_out_lost(ml_server *server) {
    size_t count = 0;
    for (uint64_t gateway = 0; count < LOGOUTS_A_TICK;) {
        ml_cursor cursor = seek(server, gateway + 1);
        ml_record player;
        if (!(gateway = next_player(server, &cursor, &player))) break;
        if (is_lost(server, gateway))
            count += log_out(server, gateway, true, LOGOUTS_A_TICK - count);
    }
}

bool ml_presence_log_out_own(ml_server *server) {
    return server->gateway_id && log_out(server, server->gateway_id, false, LOGOUTS_A_TICK);
}
