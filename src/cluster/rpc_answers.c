#include "cluster/rpc_answers.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/channel.h"
#include "base/hash.h"
#include "base/periodic_task.h"

enum { MAX_QUEUED = 65536 };

static ml_nats_name subject_of(const ml_bus *bus, uint64_t node) {
    char topic[32];
    snprintf(topic, sizeof topic, "edge-%016" PRIx64, node);
    return ml_bus_subject(bus, topic, 0);
}

/* The primary's end */

typedef struct {
    uint64_t node;
    ml_query_answer answer; /* its reply is the message's body */
} addressed;

struct ml_answer_sender {
    ml_bus *bus;
    ml_channel *channel;
    pthread_t thread;
    atomic_bool stopping;
};

static void publish(ml_bus *bus, const addressed *each, ml_buffer *message) {
    const ml_query_answer *answer = &each->answer;
    size_t piece_bytes = bus->piece_bytes;
    uint64_t count = ml_piece_count(answer->reply, piece_bytes);
    for (uint64_t index = 0; index < count; index++) {
        const uint64_t header[] = {answer->term, answer->sequence, answer->ticket, index, count};
        ml_slice piece = ml_piece(answer->reply, piece_bytes, index);
        message->size = 0;
        for (size_t i = 0; i < ML_COUNT(header); i++) ml_buffer_varint(message, header[i]);
        ml_buffer_add(message, piece.data, piece.size);
        ml_bus_publish(bus, subject_of(bus, each->node).text, ml_buffer_slice(message));
    }
}

static void *send_all(void *context) {
    ml_answer_sender *self = context;
    ML_SCOPED_BUFFER(message);
    for (bool ended = false; !ended;) {
        ml_channel_batch batch = ml_channel_await(self->channel);
        for (addressed each; ml_channel_next(&batch, &each, &each.answer.reply);) {
            ended |= !each.node;
            if (!self->stopping) publish(self->bus, &each, &message);
        }
    }
    return NULL;
}

ml_answer_sender *ml_answer_sender_start(ml_bus *bus) {
    ml_answer_sender *self = ML_NEW(ml_answer_sender);
    self->bus = bus;
    self->channel = ml_channel_new(sizeof(addressed));
    self->thread = ml_thread_start("ml-answers", send_all, self);
    return self;
}

void ml_answer_sender_stop(ml_answer_sender *self) {
    self->stopping = true;
    ml_channel_send(self->channel, &(addressed){0}, (ml_slice){0}, ML_CHANNEL_NO_LIMIT);
    pthread_join(self->thread, NULL);
    ml_channel_free(self->channel);
    free(self);
}

void ml_answer_send(ml_answer_sender *self, uint64_t node, const ml_query_answer *answer) {
    ml_channel_try_send(self->channel, &(addressed){node, *answer}, answer->reply,
                        (ml_channel_size){MAX_QUEUED, ML_MAX_ANSWER_QUEUE_BYTES});
}

/* An edge's end */

struct ml_answer_receiver {
    ml_subscription *subscription;
    ml_periodic_task *task;
    ml_assembly assembly;
    void (*take)(void *context, const ml_query_answer *answer);
    void *context;
};

static void receive_next(void *context) {
    ml_answer_receiver *self = context;
    ML_SCOPED_MESSAGE(message) = ml_bus_next(self->subscription, ML_BUS_POLL_MS);
    if (!message) return;
    ml_reader in = ml_reader_of(ml_message_bytes(message));
    ml_query_answer answer = {.term = ml_read_varint(&in)};
    answer.sequence = ml_read_varint(&in);
    answer.ticket = ml_read_varint(&in);
    uint64_t index = ml_read_varint(&in), count = ml_read_varint(&in);
    /* An old primary's pieces and a new one's may come mixed, for one ticket. */
    uint64_t number = ml_hash_pair(answer.term, answer.ticket);
    if (in.failed || !ml_assembly_add(&self->assembly, number, index, count, ml_read_rest(&in)))
        return;
    answer.reply = ml_buffer_slice(&self->assembly.bytes);
    self->take(self->context, &answer);
}

ml_answer_receiver *
ml_answer_receiver_start(ml_bus *bus, void (*take)(void *context, const ml_query_answer *answer),
                         void *context) {
    ml_answer_receiver *self = ML_NEW(ml_answer_receiver);
    *self = (ml_answer_receiver){ml_bus_subscribe(bus, subject_of(bus, bus->id)), .take = take,
                                 .context = context};
    self->task = ml_periodic_task_start("ml-answers", 0, receive_next, self);
    return self;
}

void ml_answer_receiver_stop(ml_answer_receiver *self) {
    if (!self) return;
    ml_periodic_task_stop(self->task);
    ml_bus_unsubscribe(self->subscription);
    ml_buffer_free(&self->assembly.bytes);
    free(self);
}
