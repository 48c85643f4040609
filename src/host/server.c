#include <malloc.h>
#include <unistd.h>

#include "base/builder.h"
#include "base/error.h"
#include "base/watchdog.h"
#include "host/server_state.h"

ml_mailbox *ml_server_mailbox(const ml_server *server) { return server->mailbox; }
ml_store *ml_server_store(const ml_server *server) { return server->store; }
const ml_world *ml_server_world(const ml_server *server) { return server->world; }
ml_engine *ml_server_engine(const ml_server *server) { return server->engine; }
ml_gateway *ml_server_gateway(const ml_server *server) { return server->gateway; }
bool ml_server_is_accepting(const ml_server *server) { return server->accepting; }

static bool is_alive(const ml_server *server) {
    return ml_monotonic_seconds() <= server->alive_until;
}

bool ml_server_is_healthy(const ml_server *server) {
    ml_store_status store;
    ml_store_get_status(server->store, &store);
    return !store.failing && (!server->gateway || is_alive(server));
}

/* With NULL for `text`, it has no body. */
static void post_text(ml_server *server, ml_host_message_type type, uint64_t number,
                      const char *text) {
    ML_SCOPED_BUFFER(body);
    if (text) ml_encode_text(&body, text);
    ml_mailbox_post(server->mailbox, (ml_host_message){type, number, ml_buffer_slice(&body)});
}

/* The host's requests */

bool ml_server_submit(ml_server *server, const ml_input *input) {
    if (server->paused && ml_input_type_of(input->name)->source == ML_FROM_SERVICE) return false;
    return server->accepting && ml_engine_submit(server->engine, input);
}

void ml_server_reply_when_durable(ml_server *server, uint64_t ticket, ml_slice reply) {
    ml_note_add(&server->notes, (ml_note){ML_NOTE_REPLY, ticket, reply});
    server->must_store = true;
}

bool ml_server_send_admin(ml_server *server, uint64_t connection, ml_slice line, bool last) {
    return ml_admin_send(server->admin, connection, line, last);
}

void ml_server_set_metrics(ml_server *server, ml_slice text) {
    ml_probes_set_metrics(&server->probes, text);
}

/* Reloads */

static void load_rules(const ml_task *task) {
    ml_server *server = task->context;
    ml_error error;
    if (!ml_rules_load(server->loaded, &error)) {
        ml_rules_free(server->loaded);
        server->loaded = NULL;
    }
    post_text(server, ML_HOST_DONE, task->ticket, server->loaded ? NULL : error.message);
}

static void free_rules(const ml_task *task) { ml_rules_free(task->context); }

/* The queue cannot be full: it holds one load, and the freeing of the rules before. */
bool ml_server_prepare_rules(ml_server *server, ml_slice bundle, bool displace, ml_error *error) {
    if (server->loaded)
        ml_task_queue_add(server->rules_queue,
                          (ml_task){.run = free_rules, .context = server->loaded});
    ml_watchdog_beat(ML_WATCHDOG_BULK);
    server->loaded = ml_rules_new(server->engine, bundle, displace, error);
    return server->loaded != NULL;
}

void ml_server_load_rules(ml_server *server, uint64_t ticket) {
    ml_task_queue_add(server->rules_queue,
                      (ml_task){.run = load_rules, .context = server, .ticket = ticket});
}

bool ml_server_adopt_rules(ml_server *server, ml_error *error) {
    const ml_world *world = server->world;
    uint64_t version = world->rules_version;
    ml_rules *rules = server->loaded;
    if (!rules) return ml_fail(error, "no rules are loaded");
    server->loaded = NULL;
    ml_watchdog_beat(ML_WATCHDOG_BULK);
    bool ok = ml_engine_adopt(server->engine, &rules, error);
    if (rules)
        ml_task_queue_add(server->rules_queue, (ml_task){.run = free_rules, .context = rules});
    if (world->rules_version != version)
        ml_server_attach(server, ML_TABLE_BUNDLES, world->rules_version,
                         ml_buffer_slice(&world->rules));
    server->must_store |= ok;
    return ok;
}

/* Queries */

static double gateway_load(void *context) {
    const ml_gateway *gateway = ((ml_server *)context)->gateway;
    return gateway ? ml_gateway_load(gateway) : 0;
}

static void send_answer(void *context, uint64_t ticket, uint64_t sequence, ml_slice reply) {
    ml_server *server = context;
    const ml_relay *relay = &server->relay;
    if (relay->context && relay->forward_answer(relay->context, ticket, sequence, reply)) return;
    if (server->gateway) ml_gateway_reply(server->gateway, ticket, reply);
}

/* On the store's threads */

void ml_server_release(ml_server *server, ml_tick *tick) {
    ml_reader notes = ml_reader_of(ml_buffer_slice(&tick->notes));
    for (ml_note note; ml_note_next(&notes, &note);) {
        ml_host_message message = {ML_HOST_DONE, note.to, note.body};
        if (note.type == ML_NOTE_FAULT)
            message.type = ML_HOST_FAULT;
        else if (note.type == ML_NOTE_OVERLOAD)
            message.type = ML_HOST_OVERLOAD;
        else if (note.type == ML_NOTE_LOG)
            message.type = ML_HOST_LOG;
        else if (note.type != ML_NOTE_REPLY || note.to >= ML_GATEWAY_FIRST_TICKET)
            continue;
        ml_mailbox_post(server->mailbox, message);
    }
    ml_gateway *gateway = server->gateway;
    uint64_t sequence = tick->sequence;
    if (gateway && sequence > server->gateway_sequence)
        ml_gateway_publish(gateway, tick);
    else
        ml_tick_release(tick);
    ml_queries_release(server->queries, sequence);
}

static void on_durable(void *context, ml_tick *tick) {
    ml_server *server = context;
    if (server->relay.context)
        server->relay.durable(server->relay.context, tick);
    else
        ml_server_release(server, tick);
}

static void on_store_status(void *context) {
    ml_server *server = context;
    ml_mailbox_notify(server->mailbox, ML_HOST_STORE);
}

/* On the gateway's threads */

bool ml_server_request(ml_server *server, const ml_input *request) {
    if (!server->accepting) return false;
    const ml_input_type *type = ml_input_type_of(request->name);
    if (type->is_query) return ml_queries_submit(server->queries, request);
    if (type->for_host)
        return ml_mailbox_try_post(
            server->mailbox, (ml_host_message){ML_HOST_PANEL, request->ticket, request->payload});
    if (server->paused) return false;
    ml_input input = *request;
    if (server->relay.context) input.ticket = server->relay.ticket(request);
    return ml_engine_submit(server->engine, &input);
}

static bool on_request(void *server, const ml_input *request) {
    return ml_server_request(server, request);
}

static void on_service(void *context, uint64_t ticket, ml_slice call) {
    ml_mailbox_post(((ml_server *)context)->mailbox,
                    (ml_host_message){ML_HOST_SERVICE, ticket, call});
}

static void on_gateway_failure(void *server, const char *message) {
    post_text(server, ML_HOST_STOP, 0, message);
}

static void on_gateway_log(void *context, const char *level, const char *event,
                           const char *message) {
    ml_server *server = context;
    ML_SCOPED_BUFFER(body);
    ml_builder entry = ml_build_map(&body);
    ml_put_text(&entry, "event", event);
    ml_put_text(&entry, "level", level);
    ml_put_text(&entry, "message", message);
    ml_builder_end(&entry);
    ml_mailbox_try_post(server->mailbox, (ml_host_message){ML_HOST_LOG, 0, ml_buffer_slice(&body)});
}

static int on_page(void *context, const char *path, ml_buffer *body, const char **content_type) {
    ml_server *server = context;
    return ml_probes_page(&server->probes, path, is_alive(server), ml_server_is_ready(server), body,
                          content_type);
}

/* Starting and stopping */

static bool wait_for_store(ml_server *server, ml_error *error) {
    for (ml_store_status status;; usleep(1000)) {
        ml_store_get_status(server->store, &status);
        if (!status.queued_ticks) return true;
        if (status.failing) return ml_fail(error, "%s", status.problem.message);
    }
}

void ml_server_start_engine(ml_server *server, ml_engine_options options) {
    ml_watchdog_beat(ML_WATCHDOG_BULK);
    server->scene_loader = ml_scene_loader_start(server->world, options.watch_state);
    options.live = true;
    server->engine = ml_engine_new(server->world, NULL, &options);
    ml_queries_owner owner = {ml_ticks_are_due, ml_ticks_time_between, gateway_load, send_answer,
                              server};
    server->queries = ml_queries_new(server->engine, server->mailbox, owner);
    ml_ticks_watch_inputs(server);
}

bool ml_server_set_relay(ml_server *server, ml_relay relay) {
    if (server->relay.context || server->clock.tick_ms) return false;
    server->relay = relay;
    return true;
}

ml_gateway *ml_server_listen(ml_server *server, ml_gateway_options options, ml_error *error) {
    ml_watchdog_beat(ML_WATCHDOG_BULK);
    if (!server->scene_loader) return ML_FAIL_NULL(error, "a server can listen only once");
    if (!wait_for_store(server, error)) return NULL;
    options.id = server->gateway_id = ml_gateway_new_id();
    options.submit = on_request;
    options.failed = on_gateway_failure;
    options.page = on_page;
    options.service = on_service;
    options.log = on_gateway_log;
    options.context = server;
    ml_scene *scene = ml_scene_loader_finish(server->scene_loader, error);
    server->scene_loader = NULL;
    if (!scene) return NULL;
    server->gateway_sequence = server->world->sequence;
    server->gateway = ml_gateway_start(&options, scene, error);
    malloc_trim(0);
    ml_ticks_on_listening(server);
    return server->gateway;
}

ml_server *ml_server_open(ml_mailbox *mailbox, ml_store_options options, ml_error *error) {
    ml_server *server = ML_NEW(ml_server);
    server->mailbox = mailbox;
    server->rules_queue = ml_task_queue_new("ml-rules");
    server->probes = ML_PROBES_EMPTY;
    ml_ticks_init(server);

    ml_restored restored;
    options.on_durable = on_durable;
    options.on_status = on_store_status;
    options.context = server;
    server->store = ml_store_open(&options, &restored, error);
    server->world = restored.world;
    server->stored_ms = restored.wall_ms;
    if (server->store) server->admin = ml_admin_listen(mailbox, options.folder, error);
    if (server->admin) return server;
    ml_server_free(server);
    return NULL;
}

bool ml_server_drain(ml_server *server, ml_error *error) {
    ml_ticks_finish(server);
    bool ok = ml_store_drain(server->store, error);
    if (server->relay.context) ok &= server->relay.finish(server->relay.context, ok ? error : NULL);
    if (server->gateway) ml_gateway_stop(server->gateway);
    server->gateway = NULL;
    ml_mailbox_deliver(server->mailbox);
    return ok;
}

void ml_server_free(ml_server *server) {
    ml_admin_close(server->admin);
    ml_task_queue_free(server->rules_queue);
    ml_rules_free(server->loaded);
    if (server->scene_loader) ml_scene_free(ml_scene_loader_finish(server->scene_loader, NULL));
    if (server->store) ml_store_close(server->store);
    ml_queries_free(server->queries);
    if (server->engine)
        ml_engine_free(server->engine);
    else
        ml_world_free(server->world);
    ev_timer_stop(server->mailbox->loop, &server->tick_timer);
    ev_timer_stop(server->mailbox->loop, &server->early.timer);
    ml_probes_free(&server->probes);
    ml_buffer_free(&server->notes);
    free(server);
}
