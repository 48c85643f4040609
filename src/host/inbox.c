#include "host/inbox.h"

enum { RESERVED_INPUTS = 64, RESERVED_BYTES = 4 << 20, OVERHEAD_BYTES = 64 };

bool ml_inbox_add(ml_inbox *inbox, const ml_input *input, bool from_operator) {
    size_t most = ML_MAX_INPUTS - (from_operator ? 0 : RESERVED_INPUTS);
    size_t most_bytes = ML_MAX_INPUT_BYTES - (from_operator ? 0 : RESERVED_BYTES);
    size_t size = input->name.size + input->payload.size + OVERHEAD_BYTES;
    pthread_mutex_lock(&inbox->mutex);
    bool room = inbox->count < most &&
                inbox->inputs.size + inbox->count * OVERHEAD_BYTES + size <= most_bytes;
    if (room) {
        inbox->count++;
        ml_buffer_varint(&inbox->inputs, input->ticket);
        ml_buffer_varint(&inbox->inputs, input->player);
        ml_buffer_sized(&inbox->inputs, input->name);
        ml_buffer_sized(&inbox->inputs, input->payload);
    }
    pthread_mutex_unlock(&inbox->mutex);
    return room;
}

void ml_inbox_empty_into(ml_inbox *inbox, ml_engine *engine) {
    pthread_mutex_lock(&inbox->mutex);
    ml_buffer inputs = inbox->inputs;
    inbox->inputs = (ml_buffer){0};
    inbox->count = 0;
    pthread_mutex_unlock(&inbox->mutex);
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&inputs)); ml_reader_more(&in);) {
        ml_input input = {.ticket = ml_read_varint(&in)};
        input.player = ml_read_varint(&in);
        input.name = ml_read_sized(&in);
        input.payload = ml_read_sized(&in);
        ml_engine_submit(engine, &input);
    }
    ml_buffer_free(&inputs);
}

void ml_inbox_free(ml_inbox *inbox) { ml_buffer_free(&inbox->inputs); }
