#include "view/recent.h"

#include <string.h>

void ml_recent_advance(ml_recent_changes *recent, size_t slots, uint32_t version, int64_t clock_ms,
                       uint32_t span_ms) {
    if (clock_ms < recent->ends_ms || version == recent->began[0]) return;
    uint8_t *flags = recent->flags;
    size_t slot = 0;
    for (uint64_t eight; slot + sizeof eight <= slots; slot += sizeof eight) {
        memcpy(&eight, flags + slot, sizeof eight);
        eight = eight << 1 & UINT64_C(0xfefefefefefefefe);
        memcpy(flags + slot, &eight, sizeof eight);
    }
    for (; slot < slots; slot++) flags[slot] = (uint8_t)(flags[slot] << 1);
    memmove(recent->began + 1, recent->began, sizeof recent->began - sizeof *recent->began);
    recent->began[0] = version;
    recent->ends_ms = clock_ms + span_ms / (ML_RECENT_PERIODS - 1) + 1;
}

uint8_t ml_recent_periods(const ml_recent_changes *recent, uint32_t since) {
    for (int period = 0; period < ML_RECENT_PERIODS; period++)
        if (recent->began[period] <= since) return (uint8_t)((2 << period) - 1);
    return 0;
}
