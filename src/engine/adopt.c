/* Swapping loaded rules in, all or nothing.
 *
 * The world first takes an interim schema, which has the new fields and still the old ones. One
 * transaction then creates, checks or migrates the world. If it fails, the old schema and rules
 * come back; if not, the final schema drops what is no longer declared. */
#include "base/builder.h"
#include "engine/state.h"
#include "world/schema.h"

/* Calling it again with the old rules undoes it. */
static void install(ml_engine *engine, ml_rules *rules, ml_rebuild *rebuild) {
    if (rebuild) {
        ml_engine_drop_searchers(engine);
        ml_rebuild_swap(rebuild, &engine->routing);
    }
    engine->rules = rules;
    for (int i = 0; rules && i < engine->options.workers; i++) {
        engine->workers[i].rules = rules;
        engine->workers[i].script = &rules->scripts[i];
        rules->scripts[i].worker = &engine->workers[i];
    }
}

static bool use_schema(ml_world *world, ml_slice manifest, ml_error *error) {
    return ml_slice_equal(manifest, ml_buffer_slice(&world->manifest)) ||
           ml_world_set_schema(world, manifest, error);
}

static const ml_map_edit *edits_of(const ml_rules *rules) {
    return rules->rebuild ? rules->rebuild->edits : NULL;
}

/* The payload of "adopt"; see marchland.Adoption in lua/marchland/rules/kernel/hooks.lua. */
static void describe_adoption(const ml_engine *engine, const ml_rules *rules, ml_buffer *out) {
    const ml_map_edit *edits = edits_of(rules);
    ml_builder adoption = ml_build_map(out);
    ml_put_bool(&adoption, "is_new", !rules->previous_manifest.size);
    ml_put_bool(&adoption, "displace", rules->displace);
    if (edits) ml_list_stranded(&engine->routing, edits, ml_builder_key(&adoption, "stranded"));
    ml_builder edited = ml_build_map(ml_builder_key(&adoption, "edited"));
    for (size_t i = 0; edits && i < rules->setup->maps.all.count; i++) {
        if (!edits[i].edited) continue;
        ml_builder edit =
            ml_build_map(ml_builder_key(&edited, rules->setup->maps.all.items[i].name));
        ml_put_encoded(&edit, "renumbered", ml_buffer_slice(&edits[i].renumbered));
        ml_builder_end(&edit);
    }
    ml_builder_end(&edited);
    ml_builder_end(&adoption);
}

static bool run_adoption(ml_engine *engine, ml_error *error) {
    ml_world *world = engine->world;
    ml_worker *worker = &engine->workers[0];
    ML_SCOPED_BUFFER(payload);
    describe_adoption(engine, engine->rules, &payload);
    ml_event event = {.name = ml_slice_of("adopt"),
                      .budget = ML_BUDGET_ADOPTION,
                      .payload = ml_buffer_slice(&payload),
                      .time = world->time,
                      .ordinal = UINT32_MAX};
    worker->world_full = worker->records_full = worker->instances_full = false;
    engine->tick.next_ordinal = event.ordinal + 1;
    ml_world_open_window(world, world->time, world->time);
    ml_run run;
    bool ok = ml_event_attempt(worker, &event, &run, error);
    if (ok) {
        ml_txn_commit(worker->txn, &run);
        ml_buffer_add(&engine->notes, worker->notes.data, worker->notes.size);
        ml_receipts_drop_erased(engine, ml_buffer_slice(&worker->notes));
    }
    ml_engine_forget_runs(engine);
    return ok;
}

/* A world that was never created has no schema to go back to, and no entities to lose. */
static void restore_schema(ml_world *world, ml_slice manifest) {
    static const uint8_t empty[] = {ML_TAG_MAP, 0};
    use_schema(world, manifest.size ? manifest : (ml_slice){empty, sizeof empty}, NULL);
    if (!manifest.size) world->manifest.size = 0;
}

static void restart_searches(ml_engine *engine) {
    const ml_kind *instances = engine->world->instances;
    ml_idmap_put(&engine->routing.changed, ml_space_key(0));
    for (size_t row = 0; instances && row < instances->rows.count; row++)
        ml_idmap_put(&engine->routing.changed, ml_space_key(instances->rows.items[row]));
}

/* The routers that were in use are freed with the rules that were, off the tick thread. */
static void hand_over_routers(ml_engine *engine, ml_rules *old) {
    ml_rules *fresh = engine->rules;
    if (fresh->holds_generation) engine->generations.reloads--;
    if (old)
        old->rebuild = fresh->rebuild;
    else
        ml_rebuild_free(fresh->rebuild);
    fresh->rebuild = NULL;
    fresh->holds_generation = false;
}

bool ml_engine_adopt(ml_engine *engine, ml_rules **rules, ml_error *error) {
    ml_world *world = engine->world;
    ml_rules *fresh = *rules, *old = engine->rules;
    ml_slice previous = ml_buffer_slice(&fresh->previous_manifest),
             bundle = ml_buffer_slice(&fresh->bundle);
    if (!ml_slice_equal(previous, ml_buffer_slice(&world->manifest)))
        return ml_fail(error, "other rules were swapped in while these loaded; reload again");
    ml_rebuild *rebuild = fresh->rebuild;
    if ((rebuild ? rebuild->before : fresh->setup) != engine->routing.setup)
        return ml_fail(error, "other maps were swapped in while these rules loaded; reload again");
    if (rebuild && !ml_rebuild_check(rebuild, &engine->routing, error)) return false;
    if (rebuild) ml_rebuild_catch_up(rebuild, &engine->routing);

    size_t logged = engine->changes.size;
    if (!old) ml_triggers_restore(&engine->triggers, &engine->routing, fresh->manifest, previous);
    install(engine, fresh, rebuild);
    if (!use_schema(world, fresh->interim, error) || !run_adoption(engine, error)) {
        restore_schema(world, previous);
        engine->changes.size = logged;
        install(engine, old, rebuild);
        return false;
    }
    use_schema(world, fresh->manifest, NULL); /* the adoption has checked that this can succeed */
    if (!ml_slice_equal(bundle, ml_buffer_slice(&world->rules)))
        ml_world_set_rules(world, world->rules_version + 1, bundle);
    ml_throttle_read(engine);
    ml_triggers_adopt(&engine->triggers, &engine->routing, fresh->manifest);
    if (rebuild && rebuild->before != engine->routing.setup) restart_searches(engine);
    ml_engine_sync_space(engine, edits_of(fresh), world->time);
    hand_over_routers(engine, old);
    *rules = old;
    return true;
}

bool ml_engine_reload(ml_engine *engine, ml_slice bundle, bool displace, ml_error *error) {
    ml_rules *rules = ml_rules_new(engine, bundle, displace, error);
    bool ok = rules && ml_rules_load(rules, error) && ml_engine_adopt(engine, &rules, error);
    ml_rules_free(rules);
    return ok;
}

/* The world is already on these rules' maps, so if they are new its routing starts afresh. */
bool ml_engine_load_stored_rules(ml_engine *engine, ml_error *error) {
    ml_slice bundle = ml_buffer_slice(&engine->world->rules);
    ml_rules *old = engine->rules;
    if (old && old->setup->key != ml_engine_setup_key(engine, bundle)) engine->rules = NULL;
    ml_rules *fresh = ml_rules_new(engine, bundle, false, error);
    bool ok = fresh && ml_rules_load(fresh, error);
    if (ok && fresh->rebuild) ml_rebuild_catch_up(fresh->rebuild, &engine->routing);
    install(engine, ok ? fresh : NULL, ok ? fresh->rebuild : NULL);
    if (ok) hand_over_routers(engine, old);
    if (!ok) ml_rules_free(fresh);
    ml_rules_free(old);
    return ok;
}
