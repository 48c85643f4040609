#include "cluster/journal.h"

#include "store/database.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"

#define SET_UP "set up the world's stream"
enum { GUARDED = 1, TOOK_OVER = 2, CLUSTER_REPLICAS = 3 };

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
    ml_nats_name name = ml_bus_stream(bus), subject = ml_bus_subject(bus, "journal", 0),
                 live = ml_bus_subject(bus, "live", 0);
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name.text;
    config.Subjects = (const char *[]){subject.text};
    config.SubjectsLen = 1;
    config.MaxBytes = bus->stream_bytes; /* no age limit, so the last message always stays */
    config.Replicas = replicas;
    config.RePublish = &(jsRePublish){.Source = subject.text, .Destination = live.text};
    return ML_WITH_CONNECTION(bus, js_AddStream(NULL, bus->js, &config, NULL, code));
}

static natsStatus get_info(ml_bus *bus, jsStreamInfo **info) {
    return ML_WITH_CONNECTION(bus,
                              js_GetStreamInfo(info, bus->js, ml_bus_stream(bus).text, NULL, NULL));
}

/* nats.c cannot tell, so this sends a request that only a cluster supports. It does no harm, since
 * the stream does not exist yet. */
static bool is_lone_server(ml_bus *bus) {
    ml_nats_name subject;
    snprintf(subject.text, sizeof subject.text, "$JS.API.STREAM.LEADER.STEPDOWN.%.128s",
             ml_bus_stream(bus).text);
    ML_SCOPED_BUFFER(text);
    ML_SCOPED_BUFFER(answer);
    ml_bus_request(bus, subject, (ml_slice){0}, &text);
    if (!ml_json_decode(ml_buffer_slice(&text), &answer, NULL)) return false;
    ml_slice refusal = ml_codec_get(ml_buffer_slice(&answer), "error");
    return ml_codec_number(ml_codec_get(refusal, "err_code"), 0) == JSClusterRequiredErr;
}

/* Falls back to one replica on a lone server, which may refuse three for lack of room instead. */
static bool create_stream(ml_bus *bus, ml_error *error) {
    int replicas = bus->replicas ? bus->replicas : CLUSTER_REPLICAS;
    jsErrCode code = 0;
    ml_error cause;
    if (ml_bus_check(add_stream(bus, replicas, &code), SET_UP, &cause)) return true;
    if (!bus->replicas && (code == JSStreamReplicasNotSupportedErr ||
                           (code == JSStorageResourcesExceededErr && is_lone_server(bus)))) {
        replicas = 1;
        if (ml_bus_check(add_stream(bus, replicas, NULL), SET_UP, &cause)) return true;
    }
    return ml_fail(error, "%s (with --stream-mb %" PRId64 " and --stream-replicas %d)",
                   cause.message, bus->stream_bytes >> 20, replicas);
}

/* A stream of another size still works, so a refusal must not hold up a takeover. */
static void resize_stream(ml_bus *bus, jsStreamConfig *config) {
    ml_error error;
    config->MaxBytes = bus->stream_bytes;
    natsStatus status = ML_WITH_CONNECTION(bus, js_UpdateStream(NULL, bus->js, config, NULL, NULL));
    if (!ml_bus_check(status, "give the world's stream the size in --stream-mb", &error))
        ml_bus_warn_throttled(bus, error.message);
}

bool ml_journal_create(ml_bus *bus, ml_error *error) {
    jsStreamInfo *info = NULL;
    natsStatus status = get_info(bus, &info);
    if (status == NATS_NOT_FOUND) return create_stream(bus, error);
    if (status == NATS_OK && info->Config->MaxBytes != bus->stream_bytes)
        resize_stream(bus, info->Config);
    jsStreamInfo_Destroy(info);
    return ml_bus_check(status, SET_UP, error);
}

/* A message: the format, flags, these members of its header as varints, and then its piece. */
#define AT(member) offsetof(ml_entry_header, member)
static const size_t NUMBERS[] = {AT(world),     AT(author),      AT(term),   AT(epoch),
                                 AT(entry),     AT(index),       AT(count),  AT(from.sequence),
                                 AT(from.hash), AT(to.sequence), AT(to.hash)};

bool ml_journal_put(ml_bus *bus, const ml_entry_header *header, ml_slice piece, ml_error *error) {
    ML_SCOPED_BUFFER(message);
    ml_buffer_byte(&message, ML_STORE_FORMAT); /* so a node that could not store it stops */
    ml_buffer_byte(&message, (header->guarded ? GUARDED : 0) | (header->took_over ? TOOK_OVER : 0));
    for (size_t i = 0; i < ML_COUNT(NUMBERS); i++)
        ml_buffer_varint(&message, *(const uint64_t *)((const char *)header + NUMBERS[i]));
    ml_buffer_add(&message, piece.data, piece.size);
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.ExpectLastSeq = header->position - 1;
    options.ExpectNoMessage = !options.ExpectLastSeq; /* an expected 0 checks nothing */
    natsStatus status =
        ML_WITH_CONNECTION(bus, js_Publish(NULL, bus->js, ml_bus_subject(bus, "journal", 0).text,
                                           message.data, (int)message.size, &options, NULL));
    return ml_bus_check(status, "write to the world's stream", error);
}

bool ml_journal_parse(ml_bus *bus, natsMsg *message, ml_entry_header *header, ml_slice *piece) {
    const char *position = NULL;
    *header = (ml_entry_header){.position = natsMsg_GetSequence(message)};
    if (!header->position && natsMsgHeader_Get(message, "Nats-Sequence", &position) == NATS_OK)
        header->position = strtoull(position, NULL, 10);
    ml_reader in = ml_reader_of(ml_message_bytes(message));
    uint8_t format = ml_read_byte(&in), flags = ml_read_byte(&in);
    header->guarded = flags & GUARDED;
    header->took_over = flags & TOOK_OVER;
    for (size_t i = 0; i < ML_COUNT(NUMBERS); i++)
        *(uint64_t *)((char *)header + NUMBERS[i]) = ml_read_varint(&in);
    if (piece) *piece = ml_read_rest(&in);
    if (format && format <= ML_STORE_FORMAT && !in.failed && header->term &&
        header->index < header->count)
        return true;
    return ml_bus_fail(bus,
                       "the stream %s holds a message that this version of Marchland cannot read",
                       ml_bus_stream(bus).text);
}

static bool check_reading(natsStatus status, ml_error *error) {
    if (status == NATS_NO_RESPONDERS)
        return ml_fail(error, "JetStream does not answer. Was nats-server started with -js?");
    return status == NATS_NOT_FOUND || ml_bus_check(status, "read the world's stream", error);
}

bool ml_journal_span(ml_bus *bus, uint64_t *first, uint64_t *last, ml_error *error) {
    jsStreamInfo *info = NULL;
    natsStatus status = get_info(bus, &info);
    *last = info ? info->State.LastSeq : 0;
    *first = info && info->State.Msgs ? info->State.FirstSeq : *last + 1;
    jsStreamInfo_Destroy(info);
    return check_reading(status, error);
}

bool ml_journal_get(ml_bus *bus, uint64_t position, natsMsg **message, ml_error *error) {
    *message = NULL;
    return check_reading(
        ML_WITH_CONNECTION(
            bus, js_GetMsg(message, bus->js, ml_bus_stream(bus).text, position, NULL, NULL)),
        error);
}

bool ml_journal_last(ml_bus *bus, ml_entry_header *header, ml_error *error) {
    uint64_t first, last;
    ML_SCOPED_MESSAGE(message) = NULL;
    *header = (ml_entry_header){0};
    if (!ml_journal_span(bus, &first, &last, error) ||
        (first <= last && !ml_journal_get(bus, last, &message, error)))
        return false;
    natsStatus status = NATS_OK;
    if (first <= last && !message) /* the last position is empty */
        status = ML_WITH_CONNECTION(bus, js_GetLastMsg(&message, bus->js, ml_bus_stream(bus).text,
                                                       ml_bus_subject(bus, "journal", 0).text, NULL,
                                                       NULL));
    if (!check_reading(status, error) || (message && !ml_journal_parse(bus, message, header, NULL)))
        return false;
    header->guarded &= header->position >= last;
    header->position = ML_MAX(header->position, last);
    return true;
}
