/* Loading rules into fresh Lua states. adopt.c swaps them in. */
#include "base/builder.h"
#include "engine/state.h"
#include "marshal/value.h"

enum { PROGRAM_BYTES = 16 << 20, PRINT_BYTES = 4096 };
enum { DEFAULT_TICK_MB = 16, TICK_NOTICES = 1000 * ML_NOTICE_TO_ALL, USUAL_TICK_MS = 100 };
enum { DEFAULT_INSTANCES = 10000 };
enum { LEAST_SYSTEM_WORK = 100000000 }; /* however low instructions_per_tick is */
static const ml_vm_limits load_limits = {.instructions = 200000000, .memory_bytes = 768 << 20};

static void on_print(void *context, const char *line) {
    ml_worker *worker = ((ml_script *)context)->worker;
    if (!worker) return;
    worker->scratch.size = 0;
    ml_builder body = ml_build_map(&worker->scratch);
    ml_put_string(&body, "message", (ml_slice){(const uint8_t *)line, strnlen(line, PRINT_BYTES)});
    ml_builder_end(&body);
    ml_note_add(&worker->notes, (ml_note){ML_NOTE_LOG, 0, ml_buffer_slice(body.out)});
}

static int keep_function(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

/* Leaves the program and the parsed bundle on the stack; see lua/marchland/rules/runtime.lua. */
static bool load_script(ml_script *script, const ml_rules *rules, const ml_buffer *bundle,
                        ml_error *error) {
    lua_State *L = ml_vm_state(script->vm);
    ml_native_open(script);
    ml_vm_push_require(script->vm);
    lua_pushliteral(L, "marchland.rules.runtime");
    if (ml_vm_call(script->vm, 1, 1, &load_limits, error) != ML_VM_OK) return false;
    script->handle = keep_function(L, "handle");
    script->fail = keep_function(L, "fail");
    script->forget = keep_function(L, "forget");
    script->advise = keep_function(L, "advise");
    script->changed = keep_function(L, "changed");
    lua_getfield(L, 1, "load");
    ml_lua_decode(L, ml_buffer_slice(bundle));
    ml_lua_decode(L, ml_buffer_slice(&rules->previous_manifest));
    lua_pushboolean(L, rules->engine->options.watch_state);
    return ml_vm_call(script->vm, 3, 2, &load_limits, error) == ML_VM_OK;
}

static uint64_t read_bits(ml_slice numbers) {
    uint64_t bits = 0;
    for (ml_reader in = ml_codec_contents(numbers); ml_reader_more(&in);)
        bits |= UINT64_C(1) << (int)ml_decode_item(&in).number;
    return bits;
}

static void read_systems(ml_rules *rules, ml_slice systems) {
    for (ml_reader in = ml_codec_contents(systems); ml_reader_more(&in);) {
        ml_slice entry = ml_decode_value(&in);
        ML_PUSH(rules->systems,
                (ml_system){
                    .period = (ml_time)ml_codec_number(ml_codec_get(entry, "period_ms"), 1),
                    .label = (uint32_t)ml_codec_number(ml_codec_get(entry, "label"), 0),
                    .reads = read_bits(ml_codec_get(entry, "reads")),
                    .writes = read_bits(ml_codec_get(entry, "writes")),
                    .kinds = ml_codec_get(entry, "kinds"),
                    .index = ml_codec_get(entry, "index"),
                });
    }
}

static void read_ref_args(ml_rules *rules) {
    for (ml_reader commands = ml_codec_contents(ml_codec_get(rules->manifest, "commands"));
         ml_reader_more(&commands);) {
        ml_slice command = ml_codec_string(ml_decode_value(&commands));
        for (ml_reader args = ml_codec_contents(ml_codec_get(ml_decode_value(&commands), "args"));
             ml_reader_more(&args);) {
            ml_slice name = ml_codec_string(ml_decode_value(&args));
            if (ml_slice_is(ml_codec_string(ml_codec_get(ml_decode_value(&args), "base")), "ref"))
                ml_idmap_put(&rules->ref_args, ml_ref_arg_key(command, name));
        }
    }
}

static int64_t setting(ml_slice group, const char *name) {
    return (int64_t)ml_codec_number(ml_codec_get(group, name), 0);
}

static void read_handlers(ml_rules *rules, ml_slice program) {
    for (ml_reader in = ml_codec_contents(ml_codec_get(program, "handlers"));
         ml_reader_more(&in);) {
        ml_slice entry = ml_decode_value(&in);
        ML_PUSH(rules->handlers,
                (ml_handler){.name = ml_codec_string(ml_codec_get(entry, "name")),
                             .where = ml_codec_string(ml_codec_get(entry, "where"))});
    }
    for (size_t i = 0; i < rules->systems.count; i++)
        rules->handlers.items[rules->systems.items[i].label].is_system = true;
    for (ml_reader in = ml_codec_contents(ml_codec_get(program, "queues")); ml_reader_more(&in);) {
        ml_value name = ml_value_decode(ml_decode_value(&in));
        *ml_idmap_put(&rules->timer_labels, ml_timer_key(name)) =
            (uint64_t)ml_decode_item(&in).number;
        ml_value_free(name);
    }
}

/* Systems run on all workers at once, and a longer tick has time for more of them. */
static void read_budgets(ml_rules *rules, ml_slice limits) {
    enum { UNCOUNTED = INT32_MAX };
    double megabytes = ml_codec_number(ml_codec_get(limits, "mb_per_tick"), DEFAULT_TICK_MB);
    ml_usage budget = {{[ML_USED_EVENTS] = ML_MAX_TICK_EVENTS,
                        [ML_USED_WORK] = setting(limits, "instructions_per_tick"),
                        [ML_USED_BYTES] = (int64_t)megabytes << 20,
                        [ML_USED_NOTICES] = TICK_NOTICES}};
    rules->timer_budget = budget;
    budget.of[ML_USED_EVENTS] = UNCOUNTED;
    rules->input_budget = budget;
    budget.of[ML_USED_WORK] = ML_MAX(budget.of[ML_USED_WORK],
                                     LEAST_SYSTEM_WORK * ML_MAX(rules->tick_ms / USUAL_TICK_MS, 1));
    rules->system_budget = budget;
}

static void read_program(ml_rules *rules) {
    ml_slice program = ml_buffer_slice(&rules->program);
    rules->manifest = ml_codec_get(program, "manifest");
    rules->interim = ml_codec_get(program, "interim");
    rules->settings = ml_codec_get(rules->manifest, "settings");
    read_systems(rules, ml_codec_get(program, "systems"));
    read_ref_args(rules);
    read_handlers(rules, program);
    ml_slice limits = ml_codec_get(rules->settings, "limits");
    rules->tick_ms = setting(rules->settings, "tick_ms");
    rules->limits = (ml_vm_limits){.instructions = setting(limits, "instructions"),
                                   .memory_bytes = (size_t)setting(limits, "memory_mb") << 20,
                                   .seed = (uint64_t)setting(rules->settings, "seed")};
    read_budgets(rules, limits);
    rules->max_entities = (size_t)setting(limits, "entities");
    rules->max_instances =
        (size_t)ml_codec_number(ml_codec_get(limits, "instances"), DEFAULT_INSTANCES);
    rules->handler_route_work = setting(limits, "route_work_per_handler");
    rules->tick_route_work = setting(limits, "route_work_per_tick");
    rules->task_route_work = setting(limits, "route_work_per_search");
}

static ml_slice maps_of(const ml_engine *engine, ml_slice bundle) {
    ml_slice maps = ml_codec_get(bundle, "maps");
    return maps.size ? maps : ml_buffer_slice(&engine->default_maps);
}

/* A stored world starts on its own maps and settings, so that those of `bundle` are an edit. */
static bool start_routing(ml_engine *engine, ml_slice bundle, ml_error *error) {
    ml_slice stored = engine->world->rules.size ? ml_buffer_slice(&engine->world->rules) : bundle,
             maps = ml_codec_get(stored, "maps");
    ml_route_setup *setup = ml_route_setup_new(maps.size ? maps : maps_of(engine, bundle), stored,
                                               engine->options.cache, error);
    if (!setup) return false;
    ml_routing_free(&engine->routing);
    ml_routing_start(&engine->routing, engine->world, setup);
    ml_routing_sync_all(&engine->routing);
    ml_world_areas_init(&engine->areas, engine->world, setup->route_maps->named);
    ml_places_clean(engine->world->places);
    return true;
}

uint64_t ml_engine_setup_key(const ml_engine *engine, ml_slice bundle) {
    return ml_route_setup_key(maps_of(engine, bundle), bundle);
}

ml_rules *ml_rules_new(ml_engine *engine, ml_slice bundle, bool displace, ml_error *error) {
    if (!engine->rules && !start_routing(engine, bundle, error)) return NULL;
    const ml_routing *routing = &engine->routing;
    ml_rules *rules = ML_NEW(ml_rules);
    *rules = (ml_rules){.engine = engine, .given = bundle, .displace = displace};
    ml_buffer_add(&rules->previous_manifest, engine->world->manifest.data,
                  engine->world->manifest.size);
    if (ml_engine_setup_key(engine, bundle) == routing->setup->key)
        rules->setup = ml_route_setup_retain(routing->setup);
    if (rules->setup && routing->main->routers) return rules;
    rules->rebuild = ml_rebuild_new(routing);
    ML_EACH_SPACE(routing, space) ml_rebuild_add(rules->rebuild, space);
    rules->holds_generation = true;
    engine->generations.reloads++;
    return rules;
}

static bool load_scripts(ml_rules *rules, ml_error *error) {
    const ml_engine *engine = rules->engine;
    rules->scripts = ml_alloc((size_t)engine->options.workers, sizeof *rules->scripts);
    ML_SCOPED_BUFFER(parsed); /* the bundle as the first state leaves it, for the others */
    while (rules->script_count < engine->options.workers) {
        bool first = !rules->script_count;
        ml_script *script = &rules->scripts[rules->script_count++];
        *script = (ml_script){.vm = ml_vm_new(error), .setup = rules->setup};
        if (!script->vm) return false;
        lua_State *L = ml_vm_state(script->vm);
        if (!first) ml_vm_on_print(script->vm, on_print, script); /* a print at load shows once */
        bool ok = load_script(script, rules, first ? &rules->bundle : &parsed, error) &&
                  (!first || ml_lua_encode(L, -2, &rules->program, PROGRAM_BYTES, error));
        if (ok && first && engine->options.workers > 1)
            ok = ml_lua_encode(L, -1, &parsed, INT32_MAX, error);
        if (!ok || !ml_vm_allow_jit(script->vm, error)) return false;
        lua_settop(L, 0);
        ml_vm_set_baseline(script->vm);
        ml_vm_on_print(script->vm, on_print, script);
    }
    read_program(rules);
    return true;
}

bool ml_rules_load(ml_rules *rules, ml_error *error) {
    ml_buffer_add(&rules->bundle, rules->given.data, rules->given.size);
    if (!rules->setup)
        rules->setup = ml_route_setup_new(maps_of(rules->engine, rules->given), rules->given,
                                          rules->engine->options.cache, error);
    return rules->setup && load_scripts(rules, error) &&
           (!rules->rebuild ||
            ml_rebuild_run(rules->rebuild, ml_route_setup_retain(rules->setup), error));
}

void ml_rules_free(ml_rules *rules) {
    if (!rules) return;
    if (rules->holds_generation) rules->engine->generations.reloads--;
    ml_rebuild_free(rules->rebuild);
    ml_route_setup_release(rules->setup);
    for (ml_script *script = rules->scripts; script < rules->scripts + rules->script_count;
         script++) {
        ml_vm_free(script->vm);
        for (size_t i = 0; i < script->access.count; i++) free(script->access.items[i].items);
        free(script->access.items);
    }
    void *arrays[] = {rules->scripts,        rules->bundle.data,     rules->previous_manifest.data,
                      rules->program.data,   rules->systems.items,   rules->handlers.items,
                      rules->ref_args.slots, rules->throttled.items, rules->timer_labels.slots};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    free(rules);
}
