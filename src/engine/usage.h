/* What events use of a tick. It is counted, never timed, so it is the same in every run. */
#ifndef ML_ENGINE_USAGE_H
#define ML_ENGINE_USAGE_H
#include <stdint.h>

#include "base/alloc.h"

typedef enum {
    ML_USED_EVENTS,
    ML_USED_WORK,    /* instructions, and what copying strings is worth in them */
    ML_USED_BYTES,   /* of changes and notes */
    ML_USED_NOTICES, /* weighted by how many clients each may reach */
    ML_RESOURCES,
} ml_resource;

/* Weights of a notice. One to a player counts only as bytes. */
enum { ML_NOTICE_TO_SOME = 1, ML_NOTICE_TO_ALL = 20, ML_BYTES_TO_ALL_A_WEIGHT = 50 };

/** An amount that was used, or a budget. */
typedef struct {
    int64_t of[ML_RESOURCES];
} ml_usage;

static inline void ml_usage_add(ml_usage *sum, const ml_usage *more) {
    for (int i = 0; i < ML_RESOURCES; i++) sum->of[i] += more->of[i];
}

/** The first resource that is used up; ML_RESOURCES if none is. */
static inline ml_resource ml_usage_exhausted(const ml_usage *used, const ml_usage *budget) {
    int i = 0;
    while (i < ML_RESOURCES && used->of[i] < budget->of[i]) i++;
    return (ml_resource)i;
}

static inline bool ml_usage_fits(const ml_usage *used, const ml_usage *budget) {
    return ml_usage_exhausted(used, budget) == ML_RESOURCES;
}

/** The largest fraction of the budget that is used, of any resource. */
static inline double ml_usage_fraction(const ml_usage *used, const ml_usage *budget) {
    double most = 0;
    for (int i = 0; i < ML_RESOURCES; i++)
        most = ML_MAX(most, (double)used->of[i] / (double)budget->of[i]);
    return most;
}

/** A part of a budget, which still has room for one event. */
static inline ml_usage ml_usage_part(const ml_usage *budget, double fraction) {
    ml_usage part;
    for (int i = 0; i < ML_RESOURCES; i++)
        part.of[i] = ML_MAX(1, (int64_t)((double)budget->of[i] * fraction));
    return part;
}
#endif
