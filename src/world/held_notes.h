/* Notes that wait for a tick, in a buffer: each is the tick's sequence, and then the note. */
#ifndef ML_WORLD_HELD_NOTES_H
#define ML_WORLD_HELD_NOTES_H
#include "world/changes.h"

static inline void ml_held_notes_add(ml_buffer *held, uint64_t sequence, ml_note note) {
    ml_buffer_varint(held, sequence);
    ml_note_add(held, note);
}

/** Passes notes to `take` and drops them, in order, up to the first of a tick after `last`. */
static inline void
ml_held_notes_release(ml_buffer *held, uint64_t last,
                      void (*take)(void *context, uint64_t sequence, ml_note note), void *context) {
    ml_reader in = ml_reader_of(ml_buffer_slice(held));
    size_t taken = 0;
    for (ml_note note; ml_reader_more(&in); taken = (size_t)(in.at - held->data)) {
        uint64_t sequence = ml_read_varint(&in);
        if (sequence > last || !ml_note_next(&in, &note)) break;
        take(context, sequence, note);
    }
    if (!taken) return;
    held->size -= taken;
    memmove(held->data, held->data + taken, held->size);
}
#endif
