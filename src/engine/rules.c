/* Loading rules into fresh Lua states, and swapping them in. */
#include "bind/value.h"
#include "engine/state.h"
#include "world/schema.h"

enum { PROGRAM_BYTES = 16 << 20, PRINT_BYTES = 4096 };
static const ml_vm_limits load_limits = {.instructions = 200000000, .memory_bytes = 512 << 20};

static void on_print(void *context, const char *line) {
    ml_worker *worker = ((ml_script *)context)->worker;
    if (!worker) return;
    ml_buffer *body = &worker->scratch;
    body->size = 0;
    ml_encode_map(body, 1);
    ml_encode_text(body, "message");
    ml_encode_string(body, (ml_slice){(const uint8_t *)line, strnlen(line, PRINT_BYTES)});
    ml_note_add(&worker->notes, (ml_note){ML_NOTE_LOG, 0, ml_buffer_slice(body)});
}

static int keep_function(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

/* Leaves the program on the stack; see lua/marchland/runtime.lua. */
static bool load_script(ml_script *script, const ml_engine *engine, const ml_rules *rules,
                        ml_error *error) {
    lua_State *L = ml_vm_state(script->vm);
    ml_native_open(script);
    ml_vm_push_require(script->vm);
    lua_pushliteral(L, "marchland.runtime");
    if (ml_vm_call(script->vm, 1, 1, &load_limits, error) != ML_VM_OK) return false;
    script->handle = keep_function(L, "handle");
    script->fail = keep_function(L, "fail");
    script->changed = keep_function(L, "changed");
    lua_getfield(L, 1, "load");
    ml_lua_decode(L, ml_buffer_slice(&rules->bundle));
    ml_lua_decode(L, ml_buffer_slice(&rules->follows));
    lua_pushstring(L, engine->fingerprint);
    lua_pushboolean(L, engine->options.watch_state);
    return ml_vm_call(script->vm, 4, 1, &load_limits, error) == ML_VM_OK;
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

static void read_program(ml_rules *rules) {
    ml_slice program = ml_buffer_slice(&rules->program);
    rules->manifest = ml_codec_get(program, "manifest");
    rules->interim = ml_codec_get(program, "interim");
    rules->settings = ml_codec_get(rules->manifest, "settings");
    read_systems(rules, ml_codec_get(program, "systems"));
    read_ref_args(rules);
    for (ml_reader in = ml_codec_contents(ml_codec_get(program, "labels")); ml_reader_more(&in);)
        ML_PUSH(rules->handlers, (ml_handler_stats){.name = ml_codec_string(ml_decode_value(&in))});
    ml_slice limits = ml_codec_get(rules->settings, "limits");
    rules->tick_ms = setting(rules->settings, "tick_ms");
    rules->limits =
        (ml_vm_limits){setting(limits, "instructions"), (size_t)setting(limits, "memory_mb") << 20,
                       (uint64_t)setting(rules->settings, "seed")};
    rules->tick_instructions = setting(limits, "instructions_per_tick");
    rules->max_entities = (size_t)setting(limits, "entities");
    rules->handler_route_work = setting(limits, "route_work_per_handler");
    rules->tick_route_work = setting(limits, "route_work_per_tick");
    rules->task_route_work = setting(limits, "route_work_per_search");
}

ml_rules *ml_rules_load(const ml_engine *engine, ml_slice bundle, ml_slice manifest,
                        ml_error *error) {
    ml_rules *rules = ML_NEW(ml_rules);
    ml_buffer_add(&rules->bundle, bundle.data, bundle.size);
    ml_buffer_add(&rules->follows, manifest.data, manifest.size);
    rules->scripts = ml_alloc((size_t)engine->options.workers, sizeof *rules->scripts);
    bool ok = true;
    while (ok && rules->script_count < engine->options.workers) {
        bool first = !rules->script_count;
        ml_script *script = &rules->scripts[rules->script_count++];
        script->vm = ml_vm_new();
        script->map = engine->map;
        lua_State *L = ml_vm_state(script->vm);
        if (!first) ml_vm_on_print(script->vm, on_print, script); /* a print at load shows once */
        ok = load_script(script, engine, rules, error) &&
             (!first || ml_lua_encode(L, -1, &rules->program, PROGRAM_BYTES, error));
        lua_settop(L, 0);
        ml_vm_on_print(script->vm, on_print, script);
    }
    if (!ok) {
        ml_rules_free(rules);
        return NULL;
    }
    read_program(rules);
    return rules;
}

void ml_rules_free(ml_rules *rules) {
    if (!rules) return;
    for (ml_script *script = rules->scripts; script < rules->scripts + rules->script_count;
         script++) {
        ml_vm_free(script->vm);
        for (size_t i = 0; i < script->access.count; i++) free(script->access.items[i].items);
        free(script->access.items);
    }
    void *arrays[] = {rules->scripts,       rules->bundle.data,   rules->follows.data,
                      rules->program.data,  rules->systems.items, rules->handlers.items,
                      rules->ref_args.slots};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    free(rules);
}
