#include "cluster/replica.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "store/folder.h"

#define IDENTITY_FILE "/cluster"
#define IDENTITY_FORM "world %016" PRIx64 "\nepoch %" PRIu64 "\nauthor %016" PRIx64 "\n%s"

static bool read_number(FILE *file, const char *name, int base, uint64_t *number) {
    char line[64], *end;
    if (!fgets(line, sizeof line, file) || strncmp(line, name, strlen(name)) != 0) return false;
    *number = strtoull(line + strlen(name), &end, base);
    return *end == '\n';
}

static bool read_identity(ml_replica *self, ml_error *error) {
    ML_SCOPED char *path = ml_path_with(self->options.folder, IDENTITY_FILE);
    FILE *file = fopen(path, "re");
    ml_identity *own = &self->identity;
    bool ok = file ? read_number(file, "world ", 16, &own->world) &&
                         read_number(file, "epoch ", 10, &own->epoch) &&
                         read_number(file, "author ", 16, &own->author)
                   : errno == ENOENT;
    own->alone = file && fgetc(file) != EOF; /* marchland.host adds a line */
    if (!ok) ml_fail(error, "cannot read %s: %s", path, file ? "it is damaged" : strerror(errno));
    if (file) fclose(file);
    return ok;
}

bool ml_replica_set_identity(ml_replica *self, ml_identity identity, ml_error *error) {
    const ml_identity *own = &self->identity;
    if (identity.world == own->world && identity.epoch == own->epoch &&
        identity.author == own->author && identity.alone == own->alone)
        return true;
    ML_SCOPED char *path = ml_path_with(self->options.folder, IDENTITY_FILE);
    ML_SCOPED char *draft = ml_path_with(path, ML_INCOMING_SUFFIX);
    FILE *file = fopen(draft, "we");
    bool ok = file && fprintf(file, IDENTITY_FORM, identity.world, identity.epoch, identity.author,
                              identity.alone ? "alone\n" : "") > 0;
    if (file && fclose(file)) ok = false;
    if (!ok) return ml_fail(error, "cannot write %s: %s", draft, strerror(errno));
    if (!ml_file_publish(draft, path, error)) return false;
    self->identity = identity;
    return true;
}

bool ml_replica_open(ml_replica *self, ml_error *error) {
    ml_restored restored;
    self->store = ml_store_open(&self->options, &restored, error);
    if (!self->store) return false;
    const ml_world *world = restored.world;
    self->state = (ml_state_id){world->sequence, world->hash};
    ml_world_free(restored.world);
    malloc_trim(0);
    return read_identity(self, error);
}

bool ml_replica_close(ml_replica *self, ml_error *error) {
    if (!self->store) return true;
    bool ok = ml_store_drain(self->store, error);
    ml_store_close(self->store);
    self->store = NULL;
    return ok;
}

void ml_replica_append(ml_replica *self, const ml_journal_tick *tick) {
    uint64_t node;
    ml_note note;
    for (ml_reader in = ml_reader_of(tick->notes); ml_journal_next_note(&in, &node, &note);)
        if (note.type == ML_NOTE_ROW && note.to % ML_NOTE_TABLES < ML_TABLE_COUNT)
            ml_store_attach(self->store, (ml_table)(note.to % ML_NOTE_TABLES),
                            note.to / ML_NOTE_TABLES, note.body);
    ml_store_append(self->store, ml_journal_copy_tick(tick));
    self->state = (ml_state_id){tick->sequence, ml_changes_hash(tick->changes)};
}

/* Rewinding and catching up */

static bool read_hash(void *hash, const ml_row *row, ml_error *error) {
    (void)error;
    *(uint64_t *)hash = ml_changes_hash(row->bytes);
    return true;
}

static bool has_state(ml_database *database, ml_state_id state, bool *found, ml_error *error) {
    uint64_t hash = ~state.hash; /* so that a missing tick does not match */
    ml_range tick = {ML_TABLE_TICKS, state.sequence, state.sequence};
    bool ok = database->read(database, tick, read_hash, &hash, error);
    *found = !state.sequence || hash == state.hash;
    return ok;
}

static ml_store_editor close_and_edit(ml_replica *self, ml_error *error) {
    return ml_replica_close(self, error) ? ml_store_edit(&self->options, error)
                                         : (ml_store_editor){0};
}

bool ml_replica_rewind(ml_replica *self, ml_state_id state, ml_error *error) {
    ml_store_editor own = close_and_edit(self, error);
    bool found, ok = own.database && has_state(own.database, state, &found, error);
    ok = ok &&
         (found ? ml_history_truncate(own.database, state.sequence, error)
                : ml_fail(error, "this store does not have the tick that the stream goes on from"));
    ml_store_end_edit(own);
    return ok;
}

bool ml_replica_copy(ml_replica *self, ml_database *from, ml_state_id state, const char *backup,
                     bool *backed_up, ml_error *error) {
    uint64_t had = self->state.sequence;
    bool behind = had <= state.sequence, agree = false;
    ml_state_id common = behind ? self->state : state;
    ml_range theirs = ml_whole_table(ML_TABLE_TICKS);
    ml_store_editor own = close_and_edit(self, error);
    bool ok = own.database && has_state(behind ? from : own.database, common, &agree, error) &&
              from->narrow(from, &theirs, error);
    uint64_t kept = agree ? common.sequence : 0;
    bool only_outdated = behind && had < theirs.first; /* `from` has pruned its ticks */
    if (ok && kept < had && !only_outdated)
        ok = *backed_up = ml_history_back_up(own.database, backup, ML_LAST_KEY, error);
    ok = ok && ((kept && behind) || ml_history_truncate(own.database, kept, error)) &&
         ml_history_catch_up(from, own.database, kept, state.sequence, error);
    ml_store_end_edit(own);
    return ok;
}
