/* The host's queues: their order, their bounds, and what they keep between tasks. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka needs those first. */
#include <cmocka.h>

#include "base/builder.h"
#include "base/task_queue.h"
#include "bind/background.h"
#include "bind/state.h"
#include "marshal/args.h"

typedef struct {
    ml_mailbox *mailbox;
    size_t count;
    bool notifies_again;
} receiver;

static void receive(void *context, const ml_host_message *message) {
    receiver *self = context;
    if (message->type == ML_HOST_LOG) assert_int_equal(message->number, self->count);
    self->count++;
    if (self->notifies_again) ml_mailbox_notify(self->mailbox, message->type);
    self->notifies_again = false;
}

static void a_full_mailbox_refuses_only_what_may_be_refused(void **state) {
    (void)state;
    receiver self = {.mailbox = ml_mailbox_new(receive, &self)};
    ml_host_message message = {.type = ML_HOST_LOG};
    while (ml_mailbox_try_post(self.mailbox, message)) message.number++;
    assert_int_equal(message.number, ML_MAILBOX_MAX_MESSAGES);
    ml_mailbox_post(self.mailbox, message);
    ml_mailbox_deliver(self.mailbox);
    assert_int_equal(self.count, ML_MAILBOX_MAX_MESSAGES + 1);
    assert_true(ml_mailbox_try_post(self.mailbox, message));
    ml_mailbox_free(self.mailbox);
}

static void notices_merge_but_one_during_the_handler_is_kept(void **state) {
    (void)state;
    receiver self = {.mailbox = ml_mailbox_new(receive, &self), .notifies_again = true};
    for (int i = 0; i < 3; i++) ml_mailbox_notify(self.mailbox, ML_HOST_STORE);
    const size_t counts[] = {1, 2, 2};
    for (size_t i = 0; i < ML_COUNT(counts); i++) {
        ml_mailbox_deliver(self.mailbox);
        assert_int_equal(self.count, counts[i]);
    }
    ml_mailbox_free(self.mailbox);
}

typedef struct {
    sem_t started, released;
    uint64_t in_order;
} progress;

static void block(const ml_task *task) {
    progress *self = task->context;
    sem_post(&self->started);
    sem_wait(&self->released);
}

static void count(const ml_task *task) {
    progress *self = task->context;
    self->in_order += task->ticket == self->in_order && ml_slice_is(task->body, "body");
}

static void a_task_queue_is_bounded_and_runs_all_that_it_took(void **state) {
    (void)state;
    progress self = {0};
    sem_init(&self.started, 0, 0);
    sem_init(&self.released, 0, 0);
    ml_task_queue *queue = ml_task_queue_new("test");
    assert_true(ml_task_queue_add(queue, (ml_task){.run = block, .context = &self}));
    sem_wait(&self.started);
    ml_task task = {count, &self, 0, ml_slice_of("body"), NULL};
    while (ml_task_queue_add(queue, task)) task.ticket++;
    assert_int_equal(task.ticket, ML_MAX_WAITING_TASKS);
    sem_post(&self.released);
    ml_task_queue_free(queue);
    assert_int_equal(self.in_order, ML_MAX_WAITING_TASKS);
}

static atomic_int live_handles;

static int close_handle(lua_State *L) {
    (void)L;
    live_handles--;
    return 0;
}

static int drop_handle(lua_State *L) {
    static const luaL_Reg methods[] = {{"__gc", close_handle}, {NULL, NULL}};
    ml_lua_new_object(L, 1, "handle", methods);
    live_handles++;
    lua_pushboolean(L, true);
    return 1;
}

static int open_handles(lua_State *L) {
    static const luaL_Reg functions[] = {{"drop", drop_handle}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

static void stop_when_done(void *context, const ml_host_message *message) {
    assert_true(ml_codec_true(ml_codec_get(message->body, "value")));
    ev_break(((receiver *)context)->mailbox->loop, EVBREAK_ALL);
}

static void a_background_call_leaves_no_garbage_in_its_state(void **state) {
    (void)state;
    static const luaL_Reg modules[] = {{"handles", open_handles}, {NULL, NULL}};
    receiver self = {.mailbox = ml_mailbox_new(stop_when_done, &self)};
    lua_State *L = ml_lua_new_state(modules);
    ml_background *background = ml_background_new(L, self.mailbox);
    ML_SCOPED_BUFFER(call);
    ml_builder map = ml_build_map(&call);
    ml_put_text(&map, "module", "handles");
    ml_put_text(&map, "name", "drop");
    ml_encode_list(ml_builder_key(&map, "args"), 0);
    ml_builder_end(&map);
    assert_true(ml_background_call(background, 1, ml_buffer_slice(&call), NULL));
    ev_run(self.mailbox->loop, 0);
    assert_int_equal(live_handles, 0);
    ml_background_free(background);
    lua_close(L);
    ml_mailbox_free(self.mailbox);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_mailbox_refuses_only_what_may_be_refused),
        cmocka_unit_test(notices_merge_but_one_during_the_handler_is_kept),
        cmocka_unit_test(a_task_queue_is_bounded_and_runs_all_that_it_took),
        cmocka_unit_test(a_background_call_leaves_no_garbage_in_its_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
