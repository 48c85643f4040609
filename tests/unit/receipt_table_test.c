/* The table of packed receipts, against a plain array of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "world/receipt_table.h"

enum { SLOTS = 3000, ROUNDS = 60000, PHASE_ROUNDS = 10000 };

typedef struct {
    ml_receipt receipt; /* its id is 0 while it is absent */
    ml_buffer key, reply;
} slot;

/* Gaps of every size, up to the highest id. */
static ml_id id_of(size_t index) {
    return index + 1 == SLOTS ? ML_MAX_ID : 1 + index + index / 10 * index / 10 * index * index;
}

static void fill(slot *self, size_t index, ml_rng *rng) {
    static const uint8_t padding[3000];
    ML_SCOPED_BUFFER(text);
    ml_buffer_printf(&text, index % 5 ? "%zu session-%zu" : "%zu %zx.", index % 700, index);
    self->key.size = self->reply.size = 0;
    ml_encode_string(&self->key, ml_buffer_slice(&text));
    ml_encode_list(&self->reply, 2);
    ml_encode_string(&self->reply,
                     (ml_slice){padding, ml_rng_below(rng, 50) ? ml_rng_below(rng, 3) * 40 : 3000});
    ml_encode_number(&self->reply, (double)ml_rng_below(rng, 1000));
    self->receipt = (ml_receipt){id_of(index),
                                 id_of(ml_rng_below(rng, SLOTS)) * ml_rng_below(rng, 2),
                                 (ml_time)ml_rng_below(rng, 1 << 30) << ml_rng_below(rng, 20),
                                 ml_rng_below(rng, 5000),
                                 ml_buffer_slice(&self->key),
                                 ml_buffer_slice(&self->reply)};
}

static void assert_same(ml_receipt found, ml_receipt expected) {
    assert_int_equal(found.id, expected.id);
    if (!expected.id) return;
    assert_int_equal(found.next, expected.next);
    assert_int_equal(found.time, expected.time);
    assert_int_equal(found.large_bytes, expected.large_bytes);
    assert_true(ml_slice_equal(found.key, expected.key));
    assert_true(ml_slice_equal(found.reply, expected.reply));
}

static void assert_lists(const ml_receipt_table *table, const slot *slots, ml_buffer *scratch) {
    ml_id last = 0;
    size_t count = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        if (!slots[i].receipt.id) continue;
        assert_same(ml_receipt_table_after(table, last, scratch), slots[i].receipt);
        last = slots[i].receipt.id;
        count++;
    }
    assert_int_equal(ml_receipt_table_after(table, last, scratch).id, 0);
    assert_int_equal(table->count, count);
}

static void holds_what_was_added_and_not_removed(void **state) {
    (void)state;
    ML_SCOPED slot *slots = ml_alloc(SLOTS, sizeof *slots);
    ml_receipt_table table = {.indexed = true};
    ml_rng rng = {1};
    ML_SCOPED_BUFFER(scratch);
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t phase = round / PHASE_ROUNDS;
        size_t index = phase % 3 ? ml_rng_below(&rng, SLOTS) : round % SLOTS;
        bool adds = (ml_rng_below(&rng, 20) > 0) == (phase % 2 == 0);
        slot *own = &slots[index];
        ml_receipt found = ml_receipt_table_get(&table, id_of(index), &scratch);
        assert_same(found, own->receipt);
        if (found.id && !adds) {
            ml_receipt_table_remove(&table, &found);
            own->receipt.id = 0;
        } else if (found.id) {
            assert_false(ml_receipt_table_add(&table, &own->receipt));
        } else if (adds) {
            fill(own, index, &rng);
            assert_true(ml_receipt_table_add(&table, &own->receipt));
        }
        ml_id next = round + 1;
        assert_int_equal(ml_receipt_table_link(&table, id_of(index), &next), own->receipt.id != 0);
        if (own->receipt.id) assert_int_equal(next, own->receipt.next);
        own->receipt.next = round + 1;
        assert_same(ml_receipt_table_find(&table, own->receipt.key, &scratch), own->receipt);
        if (round % 1000 == 999) assert_lists(&table, slots, &scratch);
    }
    ml_receipt_table_free(&table);
    for (size_t i = 0; i < SLOTS; i++) {
        ml_buffer_free(&slots[i].key);
        ml_buffer_free(&slots[i].reply);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(holds_what_was_added_and_not_removed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
