/* A page holds a run of receipts in order of id. It begins with a sample, the start of its first
 * reply, since replies mostly begin alike. Then each is:
 *
 *   id - base, sized {
 *       8 bytes: next, and above that the number of its key's prefix
 *       zigzag of its time - the page's, large bytes, the sized rest of the key,
 *       a byte for how much of the sample its reply begins with, the rest of the reply }
 */
#include "world/receipt_table.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    PAGE_BYTES = 1024, /* one that has reached this takes no more */
    SAMPLE_BYTES = 64,
    GROWTH_BYTES = 64, /* of a page or a bucket, at a time */
    NEXT_BITS = 48,
    BUCKET_BITS = 13, /* 500 in each at the most that a world keeps */
    TAG_BITS = 17,    /* that an id leaves of 64 */
};

typedef struct {
    ml_id base, last; /* no id in it is lower than the one, or higher than the other */
    ml_time time;
    uint32_t size, sample_size;
    uint8_t *bytes;
} page;

struct ml_receipt_bucket {
    uint64_t *entries; /* id << TAG_BITS | more bits of its key's hash */
    size_t count;
};

/** Where a receipt is, or would go. */
typedef struct {
    page *page; /* NULL if the id is below all pages */
    ml_id floor;
    ml_id id; /* of the one at `start`; 0 at the end of the page */
    size_t start;
    ml_slice body;
} position;

/* Capacity follows from size, so little is wasted and none is stored. */
static void *resize(void *block, size_t from, size_t to) {
    size_t had = (from + GROWTH_BYTES - 1) / GROWTH_BYTES,
           needs = (to + GROWTH_BYTES - 1) / GROWTH_BYTES;
    return had == needs && block ? block : ml_realloc(block, ML_MAX(needs, 1), GROWTH_BYTES);
}

/* Pages */

static page *page_of(const ml_entry *entry) {
    return (page *)(uintptr_t)entry->id; // NOLINT(performance-no-int-to-ptr)
}

/* Moves to the first from `start` on whose id is not below `id`. */
static void scan(position *at, size_t start, ml_id id) {
    const page *self = at->page;
    ml_reader in = {self->bytes + start, self->bytes + self->size, false};
    while (in.at != in.end) {
        const uint8_t *head = in.at;
        ml_id found = self->base + ml_read_varint(&in);
        size_t size = ml_read_varint(&in);
        in.at += size;
        if (found < id) continue;
        at->id = found;
        at->start = (size_t)(head - self->bytes);
        at->body = (ml_slice){in.at - size, size};
        return;
    }
    at->id = 0;
    at->start = self->size;
}

static size_t end_of(const position *at) {
    return (size_t)(at->body.data - at->page->bytes) + at->body.size;
}

/* The first that is not below `id`, within the page that may hold that. */
static position seek(const ml_receipt_table *table, ml_id id) {
    const ml_entry *entry = ml_ordered_before(&table->pages, id + 1, 0);
    if (!entry) return (position){0};
    position at = {.page = page_of(entry), .floor = entry->key, .start = page_of(entry)->size};
    if (id > at.page->last) return at;
    ml_prefetch(at.page->bytes, ML_MIN(at.page->size, PAGE_BYTES));
    scan(&at, at.page->sample_size, id);
    return at;
}

/* Replaces the bytes from `start` to `end`. */
static void splice(page *self, size_t start, size_t end, ml_slice with) {
    size_t size = self->size - (end - start) + with.size;
    if (size > self->size) self->bytes = resize(self->bytes, self->size, size);
    if (end < self->size)
        memmove(self->bytes + start + with.size, self->bytes + end, self->size - end);
    if (with.size) memcpy(self->bytes + start, with.data, with.size);
    if (size < self->size) self->bytes = resize(self->bytes, self->size, size);
    self->size = (uint32_t)size;
}

static page *add_page(ml_receipt_table *table, ml_id floor, page model, ml_slice sample) {
    page *self = ML_NEW(page);
    *self =
        (page){model.base, model.last, model.time, 0, (uint32_t)sample.size, resize(NULL, 0, 0)};
    splice(self, 0, 0, sample);
    ml_ordered_add(&table->pages, floor, (uintptr_t)self);
    return self;
}

static void free_page(page *self) {
    free(self->bytes);
    free(self);
}

/* Moves the receipts from `at` on to a page of their own. */
static void split(ml_receipt_table *table, const position *at) {
    page *low = at->page;
    page *high = add_page(table, at->id, *low, (ml_slice){low->bytes, low->sample_size});
    splice(high, high->size, high->size, (ml_slice){low->bytes + at->start, low->size - at->start});
    splice(low, at->start, low->size, (ml_slice){0});
    low->last = at->id - 1;
}

/* Receipts */

static uint64_t links_of(const position *at) {
    uint64_t links;
    memcpy(&links, at->body.data, sizeof links);
    return links;
}

static uint16_t prefix_of(const position *at) { return (uint16_t)(links_of(at) >> NEXT_BITS); }
static ml_id next_of(const position *at) { return links_of(at) % (UINT64_C(1) << NEXT_BITS); }

static ml_receipt decode(const ml_receipt_table *table, const position *at, ml_buffer *scratch) {
    ml_reader in = ml_reader_of(at->body);
    in.at += sizeof(uint64_t);
    ml_receipt receipt = {.id = at->id, .next = next_of(at)};
    uint64_t zigzag = ml_read_varint(&in);
    receipt.time = at->page->time + (ml_time)(zigzag >> 1 ^ -(zigzag & 1));
    receipt.large_bytes = ml_read_varint(&in);
    ml_slice prefix = ml_prefixes_get(&table->prefixes, prefix_of(at)), rest = ml_read_sized(&in);
    scratch->size = 0;
    ml_buffer_add(scratch, prefix.data, prefix.size);
    ml_buffer_add(scratch, rest.data, rest.size);
    ml_buffer_add(scratch, at->page->bytes, ml_read_byte(&in));
    ml_buffer_add(scratch, in.at, (size_t)(in.end - in.at));
    receipt.key = (ml_slice){scratch->data, prefix.size + rest.size};
    receipt.reply = (ml_slice){scratch->data + receipt.key.size, scratch->size - receipt.key.size};
    return receipt;
}

static ml_slice encode(ml_receipt_table *table, const page *into, const ml_receipt *receipt) {
    ml_slice reply = receipt->reply;
    size_t shared = 0, most = ML_MIN(into->sample_size, reply.size);
    while (shared < most && into->bytes[shared] == reply.data[shared]) shared++;
    ml_time later = receipt->time - into->time;
    ml_buffer *body = &table->body, *out = &table->encoded;
    body->size = out->size = 0;
    uint16_t prefix = ml_prefixes_retain(&table->prefixes, receipt->key);
    size_t skipped = ml_prefixes_get(&table->prefixes, prefix).size;
    ml_buffer_add(body, &(uint64_t){receipt->next | (uint64_t)prefix << NEXT_BITS},
                  sizeof(uint64_t));
    ml_buffer_varint(body, later < 0 ? ~((uint64_t)later << 1) : (uint64_t)later << 1);
    ml_buffer_varint(body, receipt->large_bytes);
    ml_buffer_sized(body, (ml_slice){receipt->key.data + skipped, receipt->key.size - skipped});
    ml_buffer_byte(body, (uint8_t)shared);
    ml_buffer_add(body, reply.data + shared, reply.size - shared);
    ml_buffer_varint(out, receipt->id - into->base);
    ml_buffer_sized(out, ml_buffer_slice(body));
    return ml_buffer_slice(out);
}

static bool insert(ml_receipt_table *table, const ml_receipt *receipt) {
    position at = seek(table, receipt->id);
    if (at.id == receipt->id) return false;
    bool full = at.page && at.page->size >= PAGE_BYTES;
    if (full && at.id) {
        split(table, &at);
    } else if (full || !at.page) {
        ml_slice sample = {receipt->reply.data, ML_MIN(receipt->reply.size, SAMPLE_BYTES)};
        at.page = add_page(table, receipt->id, (page){.base = receipt->id, .time = receipt->time},
                           sample);
        at.start = sample.size;
    }
    splice(at.page, at.start, at.start, encode(table, at.page, receipt));
    at.page->last = ML_MAX(at.page->last, receipt->id);
    return true;
}

/* An empty page goes, and so does a small one that the page before has room for. */
static void drop_if_small(ml_receipt_table *table, position at) {
    const ml_entry *before =
        at.page->size < PAGE_BYTES / 2 ? ml_ordered_before(&table->pages, at.floor, 0) : NULL;
    if (at.page->size > at.page->sample_size &&
        (!before || page_of(before)->size + at.page->size > PAGE_BYTES * 3 / 4))
        return;
    ml_ordered_remove(&table->pages, at.floor, (uintptr_t)at.page);
    ML_SCOPED_BUFFER(scratch);
    for (scan(&at, at.page->sample_size, 0); at.id; scan(&at, end_of(&at), 0)) {
        ml_receipt receipt = decode(table, &at, &scratch);
        insert(table, &receipt);
        ml_prefixes_release(&table->prefixes, prefix_of(&at));
    }
    free_page(at.page);
}

/* The index of keys */

/* Clients choose the keys, so the table's address is mixed in, which they cannot know. */
static ml_receipt_bucket *bucket_of(const ml_receipt_table *table, ml_slice key, uint64_t *tag) {
    uint64_t hash = ml_hash_pair((uintptr_t)table->buckets, ml_hash_bytes(key.data, key.size));
    *tag = hash % (1 << TAG_BITS);
    return &table->buckets[hash >> (64 - BUCKET_BITS)];
}

static void set_count(ml_receipt_bucket *bucket, size_t count) {
    size_t each = sizeof *bucket->entries;
    bucket->entries = resize(bucket->entries, bucket->count * each, count * each);
    bucket->count = count;
}

static void index_key(ml_receipt_table *table, const ml_receipt *receipt) {
    if (!table->buckets) table->buckets = ml_alloc(1 << BUCKET_BITS, sizeof *table->buckets);
    uint64_t tag;
    ml_receipt_bucket *bucket = bucket_of(table, receipt->key, &tag);
    set_count(bucket, bucket->count + 1);
    bucket->entries[bucket->count - 1] = receipt->id << TAG_BITS | tag;
}

static void unindex_key(ml_receipt_table *table, const ml_receipt *receipt) {
    uint64_t tag;
    ml_receipt_bucket *bucket = bucket_of(table, receipt->key, &tag);
    uint64_t *entry = bucket->entries;
    while (*entry >> TAG_BITS != receipt->id) entry++;
    *entry = bucket->entries[bucket->count - 1];
    set_count(bucket, bucket->count - 1);
}

/* The table */

void ml_receipt_table_free(ml_receipt_table *table) {
    ml_cursor cursor = ml_ordered_seek(&table->pages, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) free_page(page_of(entry));
    ml_ordered_free(&table->pages);
    for (size_t i = 0; table->buckets && i < 1 << BUCKET_BITS; i++) free(table->buckets[i].entries);
    free(table->buckets);
    ml_prefixes_free(&table->prefixes);
    ml_buffer_free(&table->body);
    ml_buffer_free(&table->encoded);
    *table = (ml_receipt_table){.indexed = table->indexed};
}

bool ml_receipt_table_add(ml_receipt_table *table, const ml_receipt *receipt) {
    if (!insert(table, receipt)) return false;
    if (table->indexed) index_key(table, receipt);
    table->count++;
    return true;
}

ml_receipt ml_receipt_table_get(const ml_receipt_table *table, ml_id id, ml_buffer *scratch) {
    position at = seek(table, id);
    return at.id && at.id == id ? decode(table, &at, scratch) : (ml_receipt){0};
}

ml_receipt ml_receipt_table_after(const ml_receipt_table *table, ml_id id, ml_buffer *scratch) {
    position at = seek(table, id + 1);
    if (at.id) return decode(table, &at, scratch);
    ml_cursor cursor = ml_ordered_seek(&table->pages, id + 2, 0);
    const ml_entry *entry = ml_cursor_next(&cursor);
    if (!entry) return (ml_receipt){0};
    at.page = page_of(entry);
    scan(&at, at.page->sample_size, 0);
    return decode(table, &at, scratch);
}

ml_receipt ml_receipt_table_find(const ml_receipt_table *table, ml_slice key, ml_buffer *scratch) {
    if (!table->buckets) return (ml_receipt){0};
    uint64_t tag;
    const ml_receipt_bucket *bucket = bucket_of(table, key, &tag);
    for (size_t i = 0; i < bucket->count; i++) {
        if (bucket->entries[i] % (1 << TAG_BITS) != tag) continue;
        ml_receipt receipt = ml_receipt_table_get(table, bucket->entries[i] >> TAG_BITS, scratch);
        if (ml_slice_equal(receipt.key, key)) return receipt;
    }
    return (ml_receipt){0};
}

bool ml_receipt_table_link(ml_receipt_table *table, ml_id id, ml_id *next) {
    position at = seek(table, id);
    if (!at.id || at.id != id) return false;
    uint64_t links = links_of(&at) - next_of(&at) + *next;
    *next = next_of(&at);
    memcpy(at.page->bytes + (at.body.data - at.page->bytes), &links, sizeof links);
    return true;
}

void ml_receipt_table_remove(ml_receipt_table *table, const ml_receipt *receipt) {
    if (table->indexed) unindex_key(table, receipt);
    position at = seek(table, receipt->id);
    ml_prefixes_release(&table->prefixes, prefix_of(&at));
    splice(at.page, at.start, end_of(&at), (ml_slice){0});
    drop_if_small(table, at);
    table->count--;
}
