/* A thread that does one thing over and over, with a pause between. */
#ifndef ML_STORE_MONGODB_CHORE_H
#define ML_STORE_MONGODB_CHORE_H

typedef struct ml_chore ml_chore;

/** The first step is taken at once. */
ml_chore *ml_chore_start(const char *name, int pause_ms, void (*step)(void *context),
                         void *context);
/** Waits for a step that is under way. Takes NULL. */
void ml_chore_stop(ml_chore *chore);
#endif
