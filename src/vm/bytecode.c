#include "vm/bytecode.h"

enum { BIG_ENDIAN_DUMP = 1, STRIPPED_DUMP = 2 };
enum { CHILD, TEMPLATE, COMPLEX = 4, STRING };    /* kinds of constant; STRING + its length */
enum { ITEM_NIL, ITEM_INTEGER = 3, ITEM_NUMBER }; /* and of a template's item, with STRING */
enum { LAST_LOOP_VARIABLE = 6 };                  /* these are named by a single byte */

static ml_slice read_since(const ml_reader *in, const uint8_t *start) {
    return (ml_slice){start, (size_t)(in->at - start)};
}

static uint32_t read_fixed(ml_reader *in, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint32_t)ml_read_byte(in) << 8 * i;
    return value;
}

static void write_fixed(ml_buffer *out, uint32_t value, int size) {
    for (int i = 0; i < size; i++) ml_buffer_byte(out, (uint8_t)(value >> 8 * i));
}

static void skip_varints(ml_reader *in, int count) {
    while (count--) ml_read_varint(in);
}

static void skip_name(ml_reader *in) {
    while (ml_read_byte(in)) continue;
}

static int line_bytes(const ml_prototype *prototype) {
    return prototype->line_count < 256 ? 1 : prototype->line_count < 65536 ? 2 : 4;
}

bool ml_bytecode_read_header(ml_reader *dump) {
    if (!ml_slice_is(ml_read_bytes(dump, 4), "\33LJ\2")) return false;
    if (ml_read_varint(dump) & (BIG_ENDIAN_DUMP | STRIPPED_DUMP)) return false;
    ml_read_sized(dump);
    return !dump->failed;
}

/* Gives the text of a string, and otherwise a slice with no data. */
static ml_slice read_item(ml_reader *in) {
    uint64_t kind = ml_read_varint(in);
    if (kind >= STRING) return ml_read_bytes(in, kind - STRING);
    skip_varints(in, kind == ITEM_INTEGER ? 1 : kind == ITEM_NUMBER ? 2 : 0);
    return (ml_slice){0};
}

static ml_constant read_constant(ml_reader *in) {
    ml_constant constant = {.kind = ml_read_varint(in)};
    if (constant.kind == TEMPLATE) {
        constant.item_count = ml_read_varint(in);
        constant.pair_count = ml_read_varint(in);
    }
    const uint8_t *start = in->at;
    if (constant.kind >= STRING)
        ml_read_bytes(in, constant.kind - STRING);
    else if (constant.kind > TEMPLATE)
        skip_varints(in, constant.kind == COMPLEX ? 4 : 2);
    for (uint64_t i = 0; i < constant.item_count + 2 * constant.pair_count && !in->failed; i++)
        read_item(in);
    constant.bytes = read_since(in, start);
    return constant;
}

static void read_debug(ml_prototype *prototype, ml_reader *in) {
    for (size_t pc = 1; pc < prototype->code.count; pc++)
        prototype->code.items[pc].line = read_fixed(in, line_bytes(prototype));
    const uint8_t *start = in->at;
    for (size_t i = 0; i < prototype->captures.count; i++) skip_name(in);
    ml_buffer_add(&prototype->upvalue_names, start, (size_t)(in->at - start));
    for (uint32_t from = 0; ml_reader_more(in) && *in->at;) {
        start = in->at;
        if (ml_read_byte(in) > LAST_LOOP_VARIABLE) skip_name(in);
        ml_variable variable = {.name = read_since(in, start)};
        variable.from = from += (uint32_t)ml_read_varint(in);
        variable.to = from + (uint32_t)ml_read_varint(in);
        ML_PUSH(prototype->variables, variable);
    }
    ml_read_byte(in);
}

bool ml_prototype_read(ml_prototype *prototype, ml_slice bytes) {
    ml_reader in = ml_reader_of(bytes);
    *prototype = (ml_prototype){.flags = ml_read_byte(&in)};
    prototype->params = ml_read_byte(&in);
    prototype->slots = ml_read_byte(&in);
    size_t capture_count = ml_read_byte(&in), constant_count = ml_read_varint(&in);
    prototype->number_count = ml_read_varint(&in);
    size_t code_count = ml_read_varint(&in), debug_size = ml_read_varint(&in);
    prototype->first_line = ml_read_varint(&in);
    prototype->line_count = ml_read_varint(&in);
    if (ML_MAX(constant_count, code_count) > bytes.size) return false;

    ML_PUSH(prototype->code, (ml_instruction){0});
    while (code_count--) {
        uint32_t word = read_fixed(&in, 4);
        ML_PUSH(prototype->code,
                (ml_instruction){(uint8_t)word, (uint8_t)(word >> 8), (uint16_t)(word >> 16), 0});
    }
    while (capture_count--) ML_PUSH(prototype->captures, (uint16_t)read_fixed(&in, 2));
    ML_RESERVE(prototype->constants, constant_count);
    prototype->constants.count = constant_count;
    while (constant_count--) prototype->constants.items[constant_count] = read_constant(&in);
    ml_slice numbers = ml_read_bytes(&in, (size_t)(in.end - in.at) - debug_size);
    ml_buffer_add(&prototype->numbers, numbers.data, numbers.size);
    read_debug(prototype, &in);
    return !in.failed && in.at == in.end;
}

static void write_constant(const ml_constant *constant, ml_buffer *out) {
    ml_buffer_varint(out, constant->kind);
    if (constant->kind == TEMPLATE) {
        ml_buffer_varint(out, constant->item_count);
        ml_buffer_varint(out, constant->pair_count);
    }
    ml_buffer_add(out, constant->bytes.data, constant->bytes.size);
    ml_buffer_add(out, constant->added_pairs.data, constant->added_pairs.size);
}

static void write_debug(const ml_prototype *prototype, ml_buffer *out) {
    for (size_t pc = 1; pc < prototype->code.count; pc++)
        write_fixed(out, prototype->code.items[pc].line, line_bytes(prototype));
    ml_buffer_add(out, prototype->upvalue_names.data, prototype->upvalue_names.size);
    uint32_t from = 0;
    for (size_t i = 0; i < prototype->variables.count; i++) {
        const ml_variable *variable = &prototype->variables.items[i];
        ml_buffer_add(out, variable->name.data, variable->name.size);
        ml_buffer_varint(out, variable->from - from);
        ml_buffer_varint(out, variable->to - variable->from);
        from = variable->from;
    }
    ml_buffer_byte(out, 0);
}

void ml_prototype_write(const ml_prototype *prototype, ml_buffer *out) {
    ML_SCOPED_BUFFER(body);
    ML_SCOPED_BUFFER(debug);
    write_debug(prototype, &debug);
    const uint8_t head[] = {prototype->flags, prototype->params, prototype->slots,
                            (uint8_t)prototype->captures.count};
    const uint64_t sizes[] = {prototype->constants.count, prototype->number_count,
                              prototype->code.count - 1,  debug.size,
                              prototype->first_line,      prototype->line_count};
    ml_buffer_add(&body, head, sizeof head);
    for (size_t i = 0; i < ML_COUNT(sizes); i++) ml_buffer_varint(&body, sizes[i]);
    for (size_t pc = 1; pc < prototype->code.count; pc++) {
        ml_instruction each = prototype->code.items[pc];
        write_fixed(&body, each.op | (uint32_t)each.a << 8 | (uint32_t)each.d << 16, 4);
    }
    for (size_t i = 0; i < prototype->captures.count; i++)
        write_fixed(&body, prototype->captures.items[i], 2);
    for (size_t i = prototype->constants.count; i--;)
        write_constant(&prototype->constants.items[i], &body);
    ml_buffer_add(&body, prototype->numbers.data, prototype->numbers.size);
    ml_buffer_add(&body, debug.data, debug.size);
    ml_buffer_sized(out, ml_buffer_slice(&body));
}

void ml_prototype_free(ml_prototype *prototype) {
    for (size_t i = 0; i < prototype->constants.count; i++)
        ml_buffer_free(&prototype->constants.items[i].added_pairs);
    ml_buffer_free(&prototype->upvalue_names);
    ml_buffer_free(&prototype->numbers);
    free(prototype->code.items);
    free(prototype->captures.items);
    free(prototype->constants.items);
    free(prototype->variables.items);
}

uint8_t *ml_prototype_count_variables(const ml_prototype *prototype) {
    uint8_t *counts = ml_alloc(prototype->code.count + 1, 1);
    for (size_t i = 0; i < prototype->variables.count; i++) {
        counts[prototype->variables.items[i].from]++;
        counts[prototype->variables.items[i].to]--;
    }
    for (size_t pc = 1; pc < prototype->code.count; pc++) counts[pc] += counts[pc - 1];
    return counts;
}

size_t ml_prototype_add_string(ml_prototype *prototype, const char *text) {
    ML_PUSH(prototype->constants,
            (ml_constant){.kind = STRING + strlen(text), .bytes = ml_slice_of(text)});
    return prototype->constants.count - 1;
}

size_t ml_prototype_add_integer(ml_prototype *prototype, uint32_t value) {
    ml_buffer_varint(&prototype->numbers, (uint64_t)value << 1);
    return prototype->number_count++;
}

static bool has_key(ml_slice entries, uint64_t item_count, ml_slice key) {
    ml_reader in = ml_reader_of(entries);
    while (item_count--) read_item(&in);
    for (; ml_reader_more(&in); read_item(&in)) {
        ml_slice other = read_item(&in);
        if (other.data && ml_slice_equal(other, key)) return true;
    }
    return false;
}

void ml_template_add_key(ml_constant *template, const ml_constant *key) {
    if (has_key(template->bytes, template->item_count, key->bytes) ||
        has_key(ml_buffer_slice(&template->added_pairs), 0, key->bytes))
        return;
    write_constant(key, &template->added_pairs);
    ml_buffer_byte(&template->added_pairs, ITEM_NIL);
    template->pair_count++;
}
