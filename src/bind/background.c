#include "bind/background.h"

#include "base/builder.h"
#include "base/task_queue.h"
#include "bind/state.h"
#include "marshal/value.h"

enum { MAX_RESULT_BYTES = 64 << 20, MAX_IDLE_HEAP_KB = 2048 };

static const char CALL[] =
    "local call = ... "
    "local value, problem, bytes = require(call.module)[call.name](unpack(call.args)) "
    "return { value = value, problem = problem }, bytes";

struct ml_background {
    ml_task_queue *queue;
    ml_mailbox *mailbox;
    const luaL_Reg *modules;
    /* The rest is for the queue's thread alone. */
    lua_State *L; /* NULL until a call needs it */
    ml_buffer result;
};

static int call_function(lua_State *L) {
    const ml_task *task = lua_touserdata(L, 1);
    ml_background *self = task->context;
    if (luaL_loadstring(L, CALL)) return lua_error(L);
    ml_lua_decode(L, task->body);
    lua_call(L, 1, 2);
    if (task->output) {
        ml_slice bytes = ml_lua_to_slice(L, -1);
        ml_buffer_free(task->output);
        ml_buffer_add(task->output, bytes.data, bytes.size);
    }
    ml_error error;
    if (ml_lua_encode(L, -2, &self->result, MAX_RESULT_BYTES, &error)) return 0;
    return luaL_error(L, "%s", error.message);
}

static void run_call(const ml_task *task) {
    ml_background *self = task->context;
    if (!self->L) self->L = ml_lua_new_state(self->modules);
    bool raised = lua_cpcall(self->L, call_function, (void *)task) != 0;
    if (raised) {
        ml_builder map = ml_build_map(&self->result);
        ml_put_string(&map, "problem", ml_lua_to_slice(self->L, -1));
        ml_builder_end(&map);
    }
    /* Closing gives back the memory of a large call, and the files that an error left open. */
    if (raised || lua_gc(self->L, LUA_GCCOUNT, 0) > MAX_IDLE_HEAP_KB) {
        lua_close(self->L);
        self->L = NULL;
    } else {
        lua_gc(self->L, LUA_GCCOLLECT, 0); /* a small userdata may hold a whole map */
    }
    ml_mailbox_post(self->mailbox,
                    (ml_host_message){ML_HOST_DONE, task->ticket, ml_buffer_slice(&self->result)});
    ml_buffer_free(&self->result);
}

ml_background *ml_background_new(lua_State *L, ml_mailbox *mailbox) {
    ml_background *background = ML_NEW(ml_background);
    *background = (ml_background){ml_task_queue_new("ml-background"), mailbox,
                                  .modules = ml_lua_modules_of(L)};
    return background;
}

void ml_background_free(ml_background *background) {
    if (!background) return;
    ml_task_queue_free(background->queue);
    if (background->L) lua_close(background->L);
    free(background);
}

bool ml_background_call(ml_background *background, uint64_t ticket, ml_slice call,
                        ml_buffer *slot) {
    return ml_task_queue_add(background->queue,
                             (ml_task){run_call, background, ticket, call, slot});
}
