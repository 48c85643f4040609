/* Inputs on their way from any thread to the next tick. It holds no more than the engine takes. */
#ifndef ML_HOST_INBOX_H
#define ML_HOST_INBOX_H
#include <pthread.h>

#include "engine/engine.h"

/** Start it with ML_INBOX_EMPTY. */
typedef struct {
    pthread_mutex_t mutex;
    ml_buffer inputs;
    size_t count;
} ml_inbox;

#define ML_INBOX_EMPTY ((ml_inbox){.mutex = PTHREAD_MUTEX_INITIALIZER})

/** Copies the input; false if there is no room. A little is kept back for operators. */
bool ml_inbox_add(ml_inbox *inbox, const ml_input *input, bool from_operator);
void ml_inbox_empty_into(ml_inbox *inbox, ml_engine *engine);
void ml_inbox_free(ml_inbox *inbox);
#endif
