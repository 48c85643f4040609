#include "view/undo_log.h"

#include <stdatomic.h>

#include "base/idmap.h"
#include "base/patch.h"
#include "view/patch_chain.h"

enum { MOST_CHANGES = 65536, MOST_BYTES = 16 << 20 };
/* At worst, the time to undo a span goes with its changes times their bytes. */
enum { LONGEST_SPAN = 1024, MOST_SPAN_WORK = LONGEST_SPAN * (128 << 10) };

typedef struct {
    uint64_t key;
    uint64_t previous; /* the number of the change that made the value that this one restores */
    uint32_t version;  /* in which that value was made */
    uint32_t size;
    uint8_t undo[];
} logged_change;

struct ml_undo_log {
    atomic_bool started;
    logged_change **changes; /* a ring, by number */
    uint64_t oldest, next;   /* it holds the numbers from the one up to the other */
    size_t bytes;
    ml_idmap latest; /* a subject's key, to the change that made its present value */
    ml_buffer scratch;
};

static uint64_t key_of(ml_undo_subject subject) { return subject.id << 16 | subject.field; }

static logged_change *change_at(const ml_undo_log *log, uint64_t number) {
    return log->changes[number % MOST_CHANGES];
}

static void drop_oldest(ml_undo_log *log) {
    logged_change *change = change_at(log, log->oldest);
    if (ml_idmap_get(&log->latest, change->key) == log->oldest)
        ml_idmap_remove(&log->latest, change->key);
    log->bytes -= change->size;
    log->oldest++;
    free(change);
}

ml_undo_log *ml_undo_log_new(void) {
    ml_undo_log *log = ML_NEW(ml_undo_log);
    log->oldest = log->next = 1;
    return log;
}

void ml_undo_log_clear(ml_undo_log *log) {
    while (log->oldest < log->next) drop_oldest(log);
}

void ml_undo_log_free(ml_undo_log *log) {
    ml_undo_log_clear(log);
    ml_idmap_free(&log->latest);
    ml_buffer_free(&log->scratch);
    free(log->changes);
    free(log);
}

void ml_undo_log_start(ml_undo_log *log) { log->started = true; }

void ml_undo_log_add(ml_undo_log *log, ml_undo_subject subject, uint32_t version, ml_value from,
                     ml_value to) {
    if (!log->started) return;
    uint64_t key = key_of(subject);
    ml_buffer *undo = &log->scratch;
    undo->size = 0;
    if (!ml_value_is_patchable(to) ||
        !ml_patch_diff(ml_value_bytes(to), ml_value_bytes(from), undo)) {
        ml_idmap_remove(&log->latest, key);
        return;
    }
    if (!log->changes) log->changes = ml_alloc(MOST_CHANGES, sizeof(logged_change *));
    logged_change *change = ml_realloc(NULL, 1, sizeof *change + undo->size);
    *change = (logged_change){key, ml_idmap_get(&log->latest, key), version, (uint32_t)undo->size};
    memcpy(change->undo, undo->data, undo->size);
    if (log->next - log->oldest == MOST_CHANGES) drop_oldest(log);
    log->changes[log->next % MOST_CHANGES] = change;
    log->bytes += change->size;
    ml_idmap_set(&log->latest, key, log->next++);
    while (log->bytes > MOST_BYTES) drop_oldest(log);
}

bool ml_undo_log_find(const ml_undo_log *log, ml_undo_subject subject, uint32_t since,
                      ml_undo_span *span) {
    span->first = span->last = ml_idmap_get(&log->latest, key_of(subject));
    size_t bytes = 0;
    for (size_t count = 1; count <= LONGEST_SPAN && span->first >= log->oldest; count++) {
        const logged_change *change = change_at(log, span->first);
        bytes += change->size;
        if (count * bytes > MOST_SPAN_WORK) return false;
        if (change->version <= since) return true;
        span->first = change->previous;
    }
    return false;
}

void ml_undo_log_restore(const ml_undo_log *log, ml_undo_span span, ml_slice now, ml_buffer *out) {
    ml_patch_chain chain = {0};
    for (uint64_t number = span.last; number >= span.first;) {
        const logged_change *change = change_at(log, number);
        ML_PUSH(chain, (ml_slice){change->undo, change->size});
        number = change->previous;
    }
    ml_patch_chain_apply(now, &chain, out);
    free(chain.items);
}
