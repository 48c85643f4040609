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
    size_t kept_count, kept_bytes;
    ml_buffer kept; /* for later ticks; only the thread that empties it looks here */
} ml_inbox;

#define ML_INBOX_EMPTY ((ml_inbox){.mutex = PTHREAD_MUTEX_INITIALIZER})

/** Copies the input; false if there is no room. A little is kept back for operators. */
bool ml_inbox_add(ml_inbox *inbox, const ml_input *input, bool from_operator);
bool ml_inbox_has_news(ml_inbox *inbox);
/** For the tick at `time`. Keeps back the commands that name a later tick, up to 10 s ahead. */
void ml_inbox_empty_into(ml_inbox *inbox, ml_engine *engine, ml_time time, ml_time tick_ms);
void ml_inbox_free(ml_inbox *inbox);
#endif
