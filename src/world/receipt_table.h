/* Receipts in a compact form, by id and by key. A world may hold millions, and nothing reads one
 * twice, so they are not worth columns. All zeros is an empty table with no index of keys. */
#ifndef ML_WORLD_RECEIPT_TABLE_H
#define ML_WORLD_RECEIPT_TABLE_H
#include "world/ordered.h"
#include "world/prefixes.h"

/** The fields of a `$receipt`. */
typedef struct {
    ml_id id, next; /* the same player's following one, or 0 */
    ml_time time;
    uint64_t large_bytes;
    ml_slice key, reply; /* each is one value in the codec */
} ml_receipt;

typedef struct ml_receipt_bucket ml_receipt_bucket;

typedef struct {
    size_t count;
    bool indexed;               /* set it before the first is added, to find them by key */
    ml_ordered pages;           /* (the least id that a page may hold, its address) */
    ml_receipt_bucket *buckets; /* by the hash of a key */
    ml_prefixes prefixes;       /* of keys */
    ml_buffer body, encoded;    /* of the receipt that is being added */
} ml_receipt_table;

void ml_receipt_table_free(ml_receipt_table *table);
/** Copies it. False if the table has that id. */
bool ml_receipt_table_add(ml_receipt_table *table, const ml_receipt *receipt);

/* These three give a receipt whose id is 0 if there is none. Its bytes are in `scratch`. */
ml_receipt ml_receipt_table_get(const ml_receipt_table *table, ml_id id, ml_buffer *scratch);
/** The one with the lowest id above `id`. */
ml_receipt ml_receipt_table_after(const ml_receipt_table *table, ml_id id, ml_buffer *scratch);
ml_receipt ml_receipt_table_find(const ml_receipt_table *table, ml_slice key, ml_buffer *scratch);

/** Sets a receipt's `next`, and swaps the old one into `*next`. False if there is no such id. */
bool ml_receipt_table_link(ml_receipt_table *table, ml_id id, ml_id *next);
/** Takes one that the table has just given. */
void ml_receipt_table_remove(ml_receipt_table *table, const ml_receipt *receipt);
#endif
