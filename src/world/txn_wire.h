/* A speculative run as bytes, so that one copy of a world can make it and another check and commit
 * it. Both must come from the same build, which is also trusted to have written the bytes. */
#ifndef ML_WORLD_TXN_WIRE_H
#define ML_WORLD_TXN_WIRE_H
#include "world/txn.h"

void ml_txn_export(const ml_txn *txn, const ml_run *run, ml_buffer *out);
/** Adds the run to those of `txn`. */
ml_run ml_txn_import(ml_txn *txn, ml_reader *in);
#endif
