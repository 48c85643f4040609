#include "store/history.h"

#include <inttypes.h>

#include "world/receipts.h"

enum {
    PART_BYTES = 256 << 10,
    PART_BITS = 20,
    COPY_BYTES = 16 << 20, /* in each commit of a copy */
    KEPT_VERSIONS = 100,
    KEPT_AUDIT_ENTRIES = 100000,
    CHECKPOINTS_IN_HISTORY = 4,
};

static ml_range parts_of(uint64_t first_sequence, uint64_t last_sequence) {
    return (ml_range){ML_TABLE_PARTS, first_sequence << PART_BITS,
                      ((last_sequence + 1) << PART_BITS) - 1};
}

/* Reading */

static bool list_checkpoint(void *context, const ml_row *row, ml_error *error) {
    ml_history *history = context;
    ml_reader in = ml_reader_of(row->bytes);
    ml_checkpoint checkpoint = {.sequence = row->key, .wall_ms = row->wall_ms};
    checkpoint.time = (ml_time)ml_read_varint(&in);
    checkpoint.parts = ml_read_varint(&in);
    ML_PUSH(history->checkpoints, checkpoint);
    return !in.failed || ml_fail(error, "the store is damaged at checkpoint %" PRIu64, row->key);
}

bool ml_history_read(ml_database *database, ml_history *history, ml_error *error) {
    *history = (ml_history){0};
    ml_range ticks = ml_whole_table(ML_TABLE_TICKS);
    if (!database->narrow(database, &ticks, error) ||
        !database->read(database, ml_whole_table(ML_TABLE_CHECKPOINTS), list_checkpoint, history,
                        error))
        return false;
    if (!history->checkpoints.count) ML_PUSH(history->checkpoints, (ml_checkpoint){0});
    history->last =
        ML_MAX(ticks.last, history->checkpoints.items[history->checkpoints.count - 1].sequence);
    return true;
}

static bool is_damaged(uint64_t sequence, const char *cause, ml_error *error) {
    return ml_fail(error, "the store is damaged at tick %" PRIu64 ": %s", sequence, cause);
}

static bool apply(ml_world *world, ml_slice changes, uint64_t sequence, size_t *cost,
                  ml_error *error) {
    ml_error cause = {.message = "it is out of place"};
    return (ml_world_apply_counting(world, changes, cost, &cause) && world->sequence == sequence) ||
           is_damaged(sequence, cause.message, error);
}

/* A checkpoint is read and written a part at a time, so that it is never in memory whole. */
typedef struct {
    ml_restored *restored;
    uint64_t sequence;
    ml_buffer unapplied;
} part_reader;

/* Leaves the close, and a change that goes on in the next part. */
static bool apply_part(void *context, const ml_row *row, ml_error *error) {
    part_reader *self = context;
    ml_world *world = self->restored->world;
    self->restored->checkpoint_bytes += row->bytes.size;
    ml_buffer_add(&self->unapplied, row->bytes.data, row->bytes.size);
    ml_reader in = ml_reader_of(ml_buffer_slice(&self->unapplied));
    const uint8_t *rest = in.at;
    ml_error cause;
    for (ml_change change; ml_change_next(&in, &change) && change.type != ML_CHANGE_CLOSE;
         rest = in.at)
        if (!ml_world_apply_receipt(world, &change, &in) &&
            !ml_world_apply_change(world, &change, &cause))
            return is_damaged(self->sequence, cause.message, error);
    ml_buffer_drop(&self->unapplied, (size_t)(rest - self->unapplied.data));
    return true;
}

static bool load_checkpoint(ml_database *database, const ml_checkpoint *checkpoint,
                            ml_restored *restored, ml_error *error) {
    uint64_t sequence = checkpoint->sequence;
    part_reader reader = {restored, sequence, {0}};
    bool ok =
        !sequence ||
        (database->read(database, parts_of(sequence, sequence), apply_part, &reader, error) &&
         apply(restored->world, ml_buffer_slice(&reader.unapplied), sequence, &(size_t){0}, error));
    ml_buffer_free(&reader.unapplied);
    restored->wall_ms = checkpoint->wall_ms;
    return ok;
}

static bool lacks_next_tick(const ml_world *world, ml_error *error) {
    return ml_fail(error, "the store is damaged: tick %" PRIu64 " is missing", world->sequence + 1);
}

static bool apply_tick(void *context, const ml_row *row, ml_error *error) {
    ml_restored *restored = context;
    if (row->key != restored->world->sequence + 1) return lacks_next_tick(restored->world, error);
    restored->wall_ms = row->wall_ms;
    return apply(restored->world, row->bytes, row->key, &restored->tick_bytes, error);
}

static bool advance(ml_database *database, ml_restored *restored, uint64_t sequence,
                    ml_error *error) {
    ml_range ticks = {ML_TABLE_TICKS, restored->world->sequence + 1, sequence};
    return database->read(database, ticks, apply_tick, restored, error) &&
           (restored->world->sequence == sequence || lacks_next_tick(restored->world, error));
}

/* Finds the newest checkpoint up to `*sequence`, which the history must have. It turns ML_LAST_KEY
 * into the newest sequence. */
static bool find_checkpoint(ml_database *database, uint64_t *sequence, ml_checkpoint *found,
                            ml_error *error) {
    ML_SCOPED_HISTORY(history);
    if (!ml_history_read(database, &history, error)) return false;
    const ml_checkpoint *all = history.checkpoints.items;
    if (*sequence == ML_LAST_KEY) *sequence = history.last;
    if (*sequence < all->sequence || *sequence > history.last)
        return ml_fail(error,
                       "the history has no tick %" PRIu64 ": it runs from %" PRIu64 " to %" PRIu64,
                       *sequence, all->sequence, history.last);
    for (size_t i = 0; i < history.checkpoints.count && all[i].sequence <= *sequence; i++)
        *found = all[i];
    return true;
}

bool ml_history_restore(ml_database *database, uint64_t sequence, ml_world_role role,
                        ml_restored *restored, ml_error *error) {
    ml_checkpoint start = {0};
    *restored = (ml_restored){.world = ml_world_new(role)};
    if (find_checkpoint(database, &sequence, &start, error) &&
        load_checkpoint(database, &start, restored, error) &&
        advance(database, restored, sequence, error))
        return true;
    ml_world_free(restored->world);
    restored->world = NULL;
    return false;
}

typedef struct {
    int64_t wall_ms;
    uint64_t sequence;
} moment;

static bool note_if_before(void *context, const ml_row *row, ml_error *error) {
    (void)error;
    moment *sought = context;
    if (row->wall_ms <= sought->wall_ms) sought->sequence = ML_MAX(sought->sequence, row->key);
    return true;
}

bool ml_history_find(ml_database *database, int64_t wall_ms, uint64_t *sequence, ml_error *error) {
    moment sought = {wall_ms, 0};
    if (!database->read(database, ml_whole_table(ML_TABLE_CHECKPOINTS), note_if_before, &sought,
                        error) ||
        !database->read(database, (ml_range){ML_TABLE_TICKS, sought.sequence, ML_LAST_KEY},
                        note_if_before, &sought, error))
        return false;
    *sequence = sought.sequence;
    return *sequence || ml_fail(error, "the history does not go back that far");
}

/* Checking */

static bool accept_row(void *context, const ml_row *row, ml_error *error) {
    (void)context, (void)row, (void)error;
    return true;
}

bool ml_history_check_rows(ml_database *database, ml_error *error) {
    bool ok = !database->check || database->check(database, error);
    for (ml_table table = 0; ok && table < ML_TABLE_COUNT; table++)
        ok = database->read(database, ml_whole_table(table), accept_row, NULL, error);
    return ok;
}

static bool check_checkpoint(ml_database *database, const ml_world *expected, ml_error *error) {
    ml_restored stored;
    if (!ml_history_restore(database, expected->sequence, ML_WORLD_COPY, &stored, error))
        return false;
    bool same = stored.world->hash == expected->hash;
    ml_world_free(stored.world);
    return same || ml_fail(error,
                           "the store is damaged: checkpoint %" PRIu64 " is not what the "
                           "ticks before it give",
                           expected->sequence);
}

bool ml_history_verify(ml_database *database, ml_error *error) {
    ML_SCOPED_HISTORY(history);
    ml_restored run = {.world = ml_world_new(ML_WORLD_COPY)};
    bool ok = ml_history_check_rows(database, error) &&
              ml_history_read(database, &history, error) &&
              load_checkpoint(database, &history.checkpoints.items[0], &run, error);
    for (size_t i = 1; ok && i < history.checkpoints.count; i++)
        ok = advance(database, &run, history.checkpoints.items[i].sequence, error) &&
             check_checkpoint(database, run.world, error);
    ok = ok && advance(database, &run, history.last, error);
    ml_world_free(run.world);
    return ok;
}

/* Copying */

typedef struct {
    ml_database *to;
    ML_VEC(ml_row) rows;
    size_t bytes;
    uint64_t last_tick;
} copier;

/* With no database, it only frees the rows, and fails. */
static bool flush(copier *copy, ml_error *error) {
    bool ok = copy->to && copy->to->write(copy->to, copy->rows.items, copy->rows.count, error);
    while (copy->rows.count) free((void *)copy->rows.items[--copy->rows.count].bytes.data);
    copy->bytes = 0;
    return ok;
}

static bool copy_row(void *context, const ml_row *row, ml_error *error) {
    copier *copy = context;
    ml_row own = *row;
    own.bytes.data = ml_copy(row->bytes.data, row->bytes.size);
    ML_PUSH(copy->rows, own);
    copy->bytes += sizeof own + own.bytes.size;
    return copy->bytes < COPY_BYTES || flush(copy, error);
}

bool ml_history_copy(ml_database *from, ml_database *to, uint64_t sequence, ml_error *error) {
    ml_restored last;
    if (!ml_history_restore(from, sequence, ML_WORLD_COPY, &last, error)) return false;
    sequence = last.world->sequence;
    const ml_range ranges[] = {
        {ML_TABLE_TICKS, 0, sequence},
        {ML_TABLE_CHECKPOINTS, 0, sequence},
        parts_of(0, sequence),
        {ML_TABLE_VERSIONS, 0, last.world->rules_version},
        {ML_TABLE_BUNDLES, 0, last.world->rules_version},
        ml_whole_table(ML_TABLE_AUDIT),
    };
    ml_world_free(last.world);
    copier copy = {.to = to};
    for (size_t i = 0; copy.to && i < ML_COUNT(ranges); i++)
        if (!from->read(from, ranges[i], copy_row, &copy, error)) copy.to = NULL;
    bool ok = flush(&copy, error);
    free(copy.rows.items);
    return ok;
}

bool ml_history_back_up(ml_database *from, const char *path, uint64_t sequence, ml_error *error) {
    ML_SCOPED_DATABASE(to) = ml_sqlite_open(path, ML_DATABASE_WRITE, error);
    return to && ml_history_copy(from, to, sequence, error);
}

static bool fail_as_pruned(ml_error *error) {
    return ml_fail(error, "the history was pruned while it was copied");
}

static bool copy_next_tick(void *context, const ml_row *row, ml_error *error) {
    copier *copy = context;
    return row->key == ++copy->last_tick ? copy_row(copy, row, error) : fail_as_pruned(error);
}

/* Pruning drops the header first, so reading it after the parts proves that they were all there. */
static bool copy_checkpoint(ml_database *from, copier *copy, uint64_t sequence, ml_error *error) {
    ml_checkpoint start = {0};
    if (!find_checkpoint(from, &sequence, &start, error)) return false;
    uint64_t at = copy->last_tick = start.sequence;
    if (!at) return true;
    return from->read(from, parts_of(at, at), copy_row, copy, error) && flush(copy, error) &&
           from->read(from, (ml_range){ML_TABLE_CHECKPOINTS, at, at}, copy_row, copy, error) &&
           (copy->rows.count || fail_as_pruned(error)) && flush(copy, error) &&
           copy->to->erase(copy->to, (ml_range){ML_TABLE_CHECKPOINTS, 0, 0}, error);
}

bool ml_history_catch_up(ml_database *from, ml_database *to, uint64_t last, uint64_t sequence,
                         ml_error *error) {
    copier copy = {.to = to, .last_tick = last};
    bool ok = from->read(from, ml_whole_table(ML_TABLE_VERSIONS), copy_row, &copy, error) &&
              from->read(from, ml_whole_table(ML_TABLE_BUNDLES), copy_row, &copy, error) &&
              from->read(from, ml_whole_table(ML_TABLE_AUDIT), copy_row, &copy, error) &&
              (last || copy_checkpoint(from, &copy, sequence, error)) &&
              from->read(from, (ml_range){ML_TABLE_TICKS, copy.last_tick + 1, sequence},
                         copy_next_tick, &copy, error) &&
              (copy.last_tick == sequence || fail_as_pruned(error));
    if (!ok) copy.to = NULL;
    ok = flush(&copy, error);
    free(copy.rows.items);
    return ok;
}

/* Writing and pruning */

/* In steps, so that the writer never waits long for the connection. */
static bool erase(ml_database *database, ml_range range, ml_error *error) {
    uint64_t step = range.table == ML_TABLE_PARTS || range.table == ML_TABLE_BUNDLES ? 8 : 256;
    while (database->narrow(database, &range, error)) {
        if (range.first > range.last) return true;
        ml_range some = {range.table, range.first, ML_MIN(range.last, range.first + step - 1)};
        if (!database->erase(database, some, error)) break;
    }
    return false;
}

static bool write_header(ml_database *database, ml_checkpoint checkpoint, ml_error *error) {
    ML_SCOPED_BUFFER(header);
    ml_buffer_varint(&header, (uint64_t)checkpoint.time);
    ml_buffer_varint(&header, checkpoint.parts);
    ml_row row = {ML_TABLE_CHECKPOINTS, checkpoint.sequence, checkpoint.wall_ms,
                  ml_buffer_slice(&header)};
    return database->write(database, &row, 1, error);
}

bool ml_history_begin(ml_database *database, ml_error *error) {
    return write_header(database, (ml_checkpoint){.wall_ms = ml_wall_ms()}, error);
}

typedef struct {
    ml_database *database;
    ml_checkpoint checkpoint;
    ml_buffer unwritten;
    size_t written_bytes;
    ml_error *error;
} part_writer;

/* Writes parts for as long as `least` bytes are left. */
static bool write_parts(part_writer *self, size_t least) {
    ml_checkpoint *checkpoint = &self->checkpoint;
    ml_reader in = ml_reader_of(ml_buffer_slice(&self->unwritten));
    for (size_t left; (left = (size_t)(in.end - in.at)) >= least;) {
        ml_row part = {ML_TABLE_PARTS, checkpoint->sequence << PART_BITS | checkpoint->parts++,
                       checkpoint->wall_ms, ml_read_bytes(&in, ML_MIN(left, (size_t)PART_BYTES))};
        if (!self->database->write(self->database, &part, 1, self->error)) return false;
        self->written_bytes += part.bytes.size;
    }
    ml_buffer_drop(&self->unwritten, (size_t)(in.at - self->unwritten.data));
    return true;
}

static bool write_full_parts(void *writer) { return write_parts(writer, PART_BYTES); }

/* The header comes last: parts without one are ignored, and pruned. */
size_t ml_history_checkpoint(ml_database *database, const ml_world *world, int64_t wall_ms,
                             ml_error *error) {
    part_writer writer = {database, {world->sequence, 0, world->time, wall_ms}, .error = error};
    bool ok = ml_world_stream_snapshot(world, &writer.unwritten, write_full_parts, &writer) &&
              write_parts(&writer, 1) && write_header(database, writer.checkpoint, error);
    ml_buffer_free(&writer.unwritten);
    return ok ? writer.written_bytes : 0;
}

/* Headers go first, so that a crash leaves no checkpoint without its parts. */
static bool drop_checkpoints(ml_database *database, uint64_t first, uint64_t last,
                             ml_error *error) {
    return first > last || (erase(database, (ml_range){ML_TABLE_CHECKPOINTS, first, last}, error) &&
                            erase(database, parts_of(first, last), error));
}

/* A crash must leave a sound history. So checkpoints are dropped before the ticks that lead to
 * them, except when all are dropped, as the ticks would then have no checkpoint to start from. */
bool ml_history_truncate(ml_database *database, uint64_t sequence, ml_error *error) {
    const uint64_t end = (ML_LAST_KEY >> PART_BITS) - 1;
    ml_range ticks = {ML_TABLE_TICKS, sequence + 1, ML_LAST_KEY};
    ml_restored last = {0};
    bool ok = sequence ? ml_history_restore(database, sequence, ML_WORLD_COPY, &last, error)
                       : database->erase(database, ticks, error);
    uint64_t unused = last.world ? last.world->rules_version + 1 : 0;
    ml_world_free(last.world);
    return ok && drop_checkpoints(database, sequence + 1, end, error) &&
           database->erase(database, ticks, error) &&
           erase(database, (ml_range){ML_TABLE_VERSIONS, unused, ML_LAST_KEY}, error) &&
           erase(database, (ml_range){ML_TABLE_BUNDLES, unused, ML_LAST_KEY}, error);
}

static bool keep_newest(ml_database *database, ml_table table, uint64_t count, ml_error *error) {
    ml_range rows = ml_whole_table(table);
    if (!database->narrow(database, &rows, error)) return false;
    return rows.last <= count || erase(database, (ml_range){table, 0, rows.last - count}, error);
}

/* Keeps the newest checkpoint that is old enough to begin the history, the very newest, and a few
 * between them, which will begin it later. */
static bool prune_checkpoints(ml_database *database, const ml_history *history, int64_t now_ms,
                              int64_t keep_ms, ml_error *error) {
    const ml_checkpoint *kept = history->checkpoints.items;
    const ml_checkpoint *newest = kept + history->checkpoints.count - 1;
    while (kept < newest && kept[1].wall_ms <= now_ms - keep_ms) kept++;
    if (kept->sequence && !(drop_checkpoints(database, 0, kept->sequence - 1, error) &&
                            erase(database, (ml_range){ML_TABLE_TICKS, 0, kept->sequence}, error)))
        return false;
    for (const ml_checkpoint *next = kept + 1; next <= newest; next++) {
        if (next < newest && next->wall_ms - kept->wall_ms < keep_ms / CHECKPOINTS_IN_HISTORY)
            continue;
        if (!drop_checkpoints(database, kept->sequence + 1, next->sequence - 1, error))
            return false;
        kept = next;
    }
    return drop_checkpoints(database, newest->sequence + 1, history->last, error);
}

bool ml_history_prune(ml_database *database, int64_t now_ms, int64_t keep_ms, ml_error *error) {
    ML_SCOPED_HISTORY(history);
    return ml_history_read(database, &history, error) &&
           prune_checkpoints(database, &history, now_ms, keep_ms, error) &&
           keep_newest(database, ML_TABLE_VERSIONS, KEPT_VERSIONS, error) &&
           keep_newest(database, ML_TABLE_BUNDLES, KEPT_VERSIONS, error) &&
           keep_newest(database, ML_TABLE_AUDIT, KEPT_AUDIT_ENTRIES, error);
}

bool ml_history_add_audit(ml_database *database, ml_slice entry, ml_error *error) {
    ml_range entries = ml_whole_table(ML_TABLE_AUDIT);
    if (!database->narrow(database, &entries, error)) return false;
    ml_row row = {ML_TABLE_AUDIT, entries.last + 1, ml_wall_ms(), entry};
    return database->write(database, &row, 1, error);
}
