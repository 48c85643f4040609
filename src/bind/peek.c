#include "bind/peek.h"

#include "marshal/args.h"
#include "marshal/value.h"

int ml_lua_peek(lua_State *L, ml_engine *engine) {
    ml_input input = {.name = ml_lua_check_slice(L, 2), .payload = ml_lua_check_slice(L, 3)};
    ml_buffer notes = {0};
    ml_engine_peek(engine, &input, ml_engine_world(engine)->time, &notes);
    ml_reader in = ml_reader_of(ml_buffer_slice(&notes));
    ml_slice reply = {0};
    for (ml_note note; ml_note_next(&in, &note);)
        if (note.type == ML_NOTE_REPLY) reply = note.body;
    ml_lua_decode(L, reply);
    ml_buffer_free(&notes);
    return 1;
}
