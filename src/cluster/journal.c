#include "cluster/journal.h"

enum { GUARDED = 1, SUCCEEDS = 2, CLUSTER_REPLICAS = 3 };

void ml_journal_add_tick(ml_buffer *entry, const ml_journal_tick *tick) {
    ml_buffer_varint(entry, tick->sequence);
    ml_buffer_varint(entry, (uint64_t)tick->time);
    ml_buffer_sized(entry, tick->changes);
    ml_buffer_sized(entry, tick->notes);
}

bool ml_journal_next_tick(ml_reader *entry, ml_journal_tick *tick) {
    if (!ml_reader_more(entry)) return false;
    tick->sequence = ml_read_varint(entry);
    tick->time = (ml_time)ml_read_varint(entry);
    tick->changes = ml_read_sized(entry);
    tick->notes = ml_read_sized(entry);
    return !entry->failed;
}

ml_tick *ml_journal_copy_tick(const ml_journal_tick *tick) {
    ml_tick *copy = ML_NEW(ml_tick);
    *copy = (ml_tick){.sequence = tick->sequence, .time = tick->time};
    ml_buffer_add(&copy->changes, tick->changes.data, tick->changes.size);
    return copy;
}

bool ml_journal_next_note(ml_reader *notes, uint64_t *node, ml_note *note) {
    if (!ml_reader_more(notes)) return false;
    *node = ml_read_varint(notes);
    return ml_note_next(notes, note);
}

static natsStatus add_stream(ml_bus *bus, int replicas, jsErrCode *code) {
    ml_name name = ml_bus_stream(bus), subject = ml_bus_subject(bus, "journal", 0),
            live = ml_bus_subject(bus, "live", 0);
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name.text;
    config.Subjects = (const char *[]){subject.text};
    config.SubjectsLen = 1;
    config.MaxBytes = bus->stream_bytes; /* and no age, so that the last message always stays */
    config.Replicas = replicas;
    config.RePublish = &(jsRePublish){.Source = subject.text, .Destination = live.text};
    return js_AddStream(NULL, bus->js, &config, NULL, code);
}

bool ml_journal_create(ml_bus *bus, ml_error *error) {
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, bus->js, ml_bus_stream(bus).text, NULL, NULL);
    if (status == NATS_OK && info->Config->MaxBytes != bus->stream_bytes) {
        info->Config->MaxBytes = bus->stream_bytes;
        status = js_UpdateStream(NULL, bus->js, info->Config, NULL, NULL);
    } else if (status == NATS_NOT_FOUND) {
        status = add_stream(bus, bus->replicas ? bus->replicas : CLUSTER_REPLICAS, &code);
        if (code == JSStreamReplicasNotSupportedErr && !bus->replicas)
            status = add_stream(bus, 1, NULL);
    }
    jsStreamInfo_Destroy(info);
    return ml_bus_check(status, "set up the world's stream", error);
}

bool ml_journal_put(ml_bus *bus, const ml_stamp *stamp, ml_slice piece, ml_error *error) {
    const uint64_t numbers[] = {stamp->world,       stamp->author,        stamp->term,
                                stamp->epoch,       stamp->entry,         stamp->index,
                                stamp->count,       stamp->from.sequence, stamp->from.hash,
                                stamp->to.sequence, stamp->to.hash};
    ml_buffer message = {0};
    ml_buffer_byte(&message, ML_BUS_FORMAT);
    ml_buffer_byte(&message, (stamp->guarded ? GUARDED : 0) | (stamp->succeeds ? SUCCEEDS : 0));
    for (size_t i = 0; i < ML_COUNT(numbers); i++) ml_buffer_varint(&message, numbers[i]);
    ml_buffer_add(&message, piece.data, piece.size);
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.ExpectLastSeq = stamp->position - 1;
    options.ExpectNoMessage = !options.ExpectLastSeq; /* an expected 0 checks nothing */
    natsStatus status = js_Publish(NULL, bus->js, ml_bus_subject(bus, "journal", 0).text,
                                   message.data, (int)message.size, &options, NULL);
    ml_buffer_free(&message);
    return ml_bus_check(status, "write to the world's stream", error);
}

bool ml_journal_read(ml_bus *bus, natsMsg *message, ml_stamp *stamp, ml_slice *piece,
                     ml_error *error) {
    const char *position = NULL;
    *stamp = (ml_stamp){.position = natsMsg_GetSequence(message)};
    if (!stamp->position && natsMsgHeader_Get(message, "Nats-Sequence", &position) == NATS_OK)
        stamp->position = strtoull(position, NULL, 10);
    ml_reader in = ml_reader_of(ml_message_bytes(message));
    uint8_t format = ml_read_byte(&in), flags = ml_read_byte(&in);
    stamp->guarded = flags & GUARDED;
    stamp->succeeds = flags & SUCCEEDS;
    uint64_t *numbers[] = {&stamp->world,       &stamp->author,        &stamp->term,
                           &stamp->epoch,       &stamp->entry,         &stamp->index,
                           &stamp->count,       &stamp->from.sequence, &stamp->from.hash,
                           &stamp->to.sequence, &stamp->to.hash};
    for (size_t i = 0; i < ML_COUNT(numbers); i++) *numbers[i] = ml_read_varint(&in);
    if (piece) *piece = ml_read_rest(&in);
    if (format == ML_BUS_FORMAT && !in.failed && stamp->term && stamp->index < stamp->count)
        return true;
    ml_fail(error, "the stream %s holds a message that this version of Marchland cannot read",
            ml_bus_stream(bus).text);
    ml_bus_fail(bus, error->message);
    return false;
}

static bool check_reading(natsStatus status, ml_error *error) {
    if (status == NATS_NO_RESPONDERS)
        return ml_fail(error, "JetStream does not answer. Was nats-server started with -js?");
    return status == NATS_NOT_FOUND || ml_bus_check(status, "read the world's stream", error);
}

bool ml_journal_span(ml_bus *bus, uint64_t *first, uint64_t *last, ml_error *error) {
    jsStreamInfo *info = NULL;
    natsStatus status = js_GetStreamInfo(&info, bus->js, ml_bus_stream(bus).text, NULL, NULL);
    *last = info ? info->State.LastSeq : 0;
    *first = info && info->State.Msgs ? info->State.FirstSeq : *last + 1;
    jsStreamInfo_Destroy(info);
    return check_reading(status, error);
}

bool ml_journal_get(ml_bus *bus, uint64_t position, natsMsg **message, ml_error *error) {
    *message = NULL;
    return check_reading(js_GetMsg(message, bus->js, ml_bus_stream(bus).text, position, NULL, NULL),
                         error);
}

bool ml_journal_last(ml_bus *bus, ml_stamp *stamp, ml_error *error) {
    uint64_t first;
    natsMsg *message = NULL;
    *stamp = (ml_stamp){0};
    if (!ml_journal_span(bus, &first, &stamp->position, error)) return false;
    if (first > stamp->position) return true;
    if (!ml_journal_get(bus, stamp->position, &message, error)) return false;
    bool ok = message ? ml_journal_read(bus, message, stamp, NULL, error)
                      : ml_fail(error, "the world's stream has lost its last message");
    natsMsg_Destroy(message);
    return ok;
}
