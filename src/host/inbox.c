#include "host/inbox.h"

enum { RESERVED_INPUTS = 64, RESERVED_BYTES = 4 << 20, OVERHEAD_BYTES = 64 };
enum { MOST_AHEAD_MS = 10000 };

/* The tick that a command names, or 0. */
static double named_tick(const ml_input *input) {
    return ml_slice_is(input->name, "command")
               ? ml_codec_number(ml_codec_get(input->payload, "tick"), 0)
               : 0;
}

static void append(ml_buffer *inputs, const ml_input *input) {
    ml_buffer_varint(inputs, input->ticket);
    ml_buffer_varint(inputs, input->player);
    ml_buffer_sized(inputs, input->name);
    ml_buffer_sized(inputs, input->payload);
}

bool ml_inbox_add(ml_inbox *inbox, const ml_input *input, bool from_operator) {
    size_t most = ML_MAX_INPUTS - (from_operator ? 0 : RESERVED_INPUTS);
    size_t most_bytes = ML_MAX_INPUT_BYTES - (from_operator ? 0 : RESERVED_BYTES);
    size_t size = input->name.size + input->payload.size + OVERHEAD_BYTES;
    /* Those that may be kept for seconds must leave room for the rest. */
    size_t share = named_tick(input) > 0 ? 2 : 1;
    pthread_mutex_lock(&inbox->mutex);
    size_t count = inbox->count + inbox->kept_count, bytes = inbox->inputs.size + inbox->kept_bytes;
    bool room = count < most / share && bytes + count * OVERHEAD_BYTES + size <= most_bytes / share;
    if (room) {
        inbox->count++;
        append(&inbox->inputs, input);
    }
    pthread_mutex_unlock(&inbox->mutex);
    return room;
}

bool ml_inbox_has_news(ml_inbox *inbox) {
    pthread_mutex_lock(&inbox->mutex);
    bool news = inbox->count > 0;
    pthread_mutex_unlock(&inbox->mutex);
    return news;
}

/* Frees `inputs`, and returns how many it kept. One that is too far ahead is for the rules to
 * refuse. */
static size_t hand_over(ml_buffer inputs, ml_engine *engine, ml_time time, ml_time tick_ms,
                        ml_buffer *kept) {
    size_t count = 0;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&inputs)); ml_reader_more(&in);) {
        ml_input input = {.ticket = ml_read_varint(&in)};
        input.player = ml_read_varint(&in);
        input.name = ml_read_sized(&in);
        input.payload = ml_read_sized(&in);
        double ahead_ms = named_tick(&input) * (double)tick_ms - (double)time;
        if (ahead_ms > 0 && ahead_ms <= MOST_AHEAD_MS) {
            append(kept, &input);
            count++;
        } else {
            ml_engine_submit(engine, &input);
        }
    }
    ml_buffer_free(&inputs);
    return count;
}

void ml_inbox_empty_into(ml_inbox *inbox, ml_engine *engine, ml_time time, ml_time tick_ms) {
    ml_buffer kept = {0};
    pthread_mutex_lock(&inbox->mutex);
    ml_buffer inputs = inbox->inputs;
    inbox->inputs = (ml_buffer){0};
    /* Until it is known which of these are kept, all count as kept. */
    inbox->kept_count += inbox->count;
    inbox->kept_bytes += inputs.size;
    inbox->count = 0;
    pthread_mutex_unlock(&inbox->mutex);

    size_t count = hand_over(inbox->kept, engine, time, tick_ms, &kept);
    count += hand_over(inputs, engine, time, tick_ms, &kept);
    inbox->kept = kept;
    pthread_mutex_lock(&inbox->mutex);
    inbox->kept_count = count;
    inbox->kept_bytes = kept.size;
    pthread_mutex_unlock(&inbox->mutex);
}

void ml_inbox_free(ml_inbox *inbox) {
    ml_buffer_free(&inbox->inputs);
    ml_buffer_free(&inbox->kept);
}
