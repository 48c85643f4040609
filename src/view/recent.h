/* Which slots have changed lately. It filters a scene's versions, and is small enough to stay in
 * the processor's cache while every viewer reads it. */
#ifndef ML_VIEW_RECENT_H
#define ML_VIEW_RECENT_H
#include <stddef.h>
#include <stdint.h>

enum { ML_RECENT_PERIODS = 8 };

typedef struct {
    uint8_t *flags; /* by slot: a bit for each period in which it changed, the present one lowest */
    uint32_t began[ML_RECENT_PERIODS]; /* the scene's version before each */
    int64_t ends_ms;                   /* the present one */
} ml_recent_changes;

/** Begins a period if one is due. Together they cover `span_ms` at least. */
void ml_recent_advance(ml_recent_changes *recent, size_t slots, uint32_t version, int64_t clock_ms,
                       uint32_t span_ms);
/** The bits of the periods that hold every change after a version; 0 if that is too long ago. */
uint8_t ml_recent_periods(const ml_recent_changes *recent, uint32_t since);
#endif
