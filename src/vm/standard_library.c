/* The sandbox's standard library: Lua's, less what reaches outside or varies between runs. The
 * functions that can do a lot of work charge for it. */
#include <math.h>
#include <stdio.h>

#include "base/utf8.h"
#include "marshal/value.h"
#include "vm/rewriter.h"
#include "vm/state.h"

enum { MAX_PRINTED_BYTES = 2000, PRINT_COST = 2000, COROUTINE_COST = 100, COMPARISON_COST = 3 };

/* Runs the function that this one replaces, in this frame if it can, so that errors name it. */
static int call_original(lua_State *L) {
    lua_CFunction original = lua_tocfunction(L, lua_upvalueindex(1));
    if (original) return original(L);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int call_and_charge_for_text(lua_State *L) {
    int results = call_original(L);
    ml_vm_charge(L, 8 + (int64_t)lua_objlen(L, -1) / ML_VM_BYTES_PER_INSTRUCTION);
    return results;
}

static void charge_up_to(lua_State *L, double instructions) {
    ml_vm_charge(L, instructions > 0 ? (int64_t)fmin(instructions, 0x1p62) : 0);
}

static double check_length(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    return (double)lua_objlen(L, 1);
}

/* Stands in for an address: 1 for the first object that this call asks about, and so on. */
static int serial_number(lua_State *L, int index) {
    ml_vm_push_memo(L, ML_VM_MEMOS ".serials");
    lua_pushvalue(L, index);
    lua_rawget(L, -2);
    int serial = (int)lua_tointeger(L, -1);
    if (!serial) {
        serial = (int)lua_objlen(L, -2) + 1;
        lua_pushboolean(L, true);
        lua_rawseti(L, -3, serial);
        lua_pushvalue(L, index);
        lua_pushinteger(L, serial);
        lua_rawset(L, -4);
    }
    lua_pop(L, 2);
    return serial;
}

static void convert_to_text(lua_State *L, int index) {
    ml_vm_charge(L, 4);
    if (lua_isstring(L, index)) {
        lua_tostring(L, index);
        return;
    }
    if (luaL_callmeta(L, index, "__tostring")) {
        if (!lua_tostring(L, -1)) luaL_error(L, "'__tostring' must return a string");
    } else if (lua_isnil(L, index)) {
        lua_pushliteral(L, "nil");
    } else if (lua_isboolean(L, index)) {
        lua_pushstring(L, lua_toboolean(L, index) ? "true" : "false");
    } else if (lua_islightuserdata(L, index)) {
        lua_pushfstring(L, "entity %f", (double)ml_lua_to_entity(L, index));
    } else {
        lua_pushfstring(L, "%s: #%d", luaL_typename(L, index), serial_number(L, index));
    }
    lua_replace(L, index);
}

static int base_tostring(lua_State *L) {
    luaL_checkany(L, 1);
    lua_settop(L, 1);
    convert_to_text(L, 1);
    return 1;
}

static void add_escaped(ml_buffer *line, ml_slice text) {
    for (size_t i = 0; i < text.size && line->size < MAX_PRINTED_BYTES;) {
        const uint8_t *c = text.data + i;
        size_t length = ml_utf8_length(c, text.size - i);
        bool control = *c < ' ' || *c == 0x7f || (length == 2 && *c == 0xc2 && c[1] < 0xa0);
        if (length && !control)
            ml_buffer_add(line, c, length);
        else if (*c == '\n')
            ml_buffer_text(line, "\\n");
        else
            ml_buffer_printf(line, "\\x%02x", *c);
        i += length && !control ? length : 1;
    }
}

static int base_print(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    ml_vm_charge(L, PRINT_COST);
    int count = lua_gettop(L);
    for (int i = 1; i <= count; i++) convert_to_text(L, i);
    ml_buffer line = {0};
    ml_vm_location location;
    if (ml_vm_locate(L, &location)) {
        add_escaped(&line, ml_slice_of(location.text));
        ml_buffer_text(&line, ": ");
    }
    for (int i = 1; i <= count && line.size < MAX_PRINTED_BYTES; i++) {
        if (i > 1) ml_buffer_byte(&line, '\t');
        add_escaped(&line, ml_lua_to_slice(L, i));
    }
    if (line.size >= MAX_PRINTED_BYTES) ml_buffer_text(&line, "...");
    if (vm->print)
        vm->print(vm->print_context, ml_buffer_cstring(&line));
    else
        fprintf(stderr, "%s\n", ml_buffer_cstring(&line));
    ml_buffer_free(&line);
    return 0;
}

static int base_unpack(lua_State *L) {
    int results = call_original(L);
    ml_vm_charge(L, results);
    return results;
}

static int string_format(lua_State *L) {
    size_t size;
    const char *at = luaL_checklstring(L, 1, &size), *end = at + size;
    for (int argument = 1; at < end && (at = memchr(at, '%', (size_t)(end - at))); at++) {
        at += 1 + strspn(at + 1, "-+ #0123456789.");
        if (at == end) break;
        if (*at == 'p') luaL_error(L, "the format '%%p' would show an address, which varies");
        if (*at == '%' || ++argument > lua_gettop(L)) continue;
        if (*at == 's' || *at == 'q') convert_to_text(L, argument);
    }
    return call_and_charge_for_text(L);
}

static int string_rep(lua_State *L) {
    size_t size, separator_size;
    luaL_checklstring(L, 1, &size);
    double count = luaL_checknumber(L, 2);
    luaL_optlstring(L, 3, "", &separator_size);
    if (!(count >= 1) || !(size + separator_size)) {
        lua_pushliteral(L, "");
        return 1;
    }
    ml_meter_reserve(L, count * (double)(size + separator_size));
    return call_original(L);
}

static int string_sub(lua_State *L) {
    luaL_checkstring(L, 1);
    luaL_checknumber(L, 2);
    luaL_optnumber(L, 3, -1);
    int results = call_original(L);
    ml_meter_count_copy(L, lua_objlen(L, -1));
    return results;
}

/* The __pow of strings; see ML_METER_MARK, which is its upvalue. */
static int call_meter(lua_State *L) {
    if (!lua_rawequal(L, 1, lua_upvalueindex(1))) {
        if (luaL_getmetafield(L, 2, "__pow") && lua_type(L, 2) != LUA_TSTRING) {
            lua_insert(L, 1);
            lua_call(L, 2, 1);
            return 1;
        }
        luaL_error(L, "attempt to perform arithmetic on a %s value",
                   luaL_typename(L, lua_isnumber(L, 1) ? 2 : 1));
    }
    if (lua_type(L, 2) == LUA_TSTRING)
        ml_meter_count_copy(L, lua_objlen(L, 2));
    else
        ml_meter_refuel(L);
    return 0;
}

static void register_meter(lua_State *L) {
    lua_pushliteral(L, ML_METER_MARK);
    lua_getmetatable(L, -1);
    lua_insert(L, -2);
    lua_pushcclosure(L, call_meter, 1);
    lua_setfield(L, -2, "__pow");
    lua_pop(L, 1);
}

static int string_transform(lua_State *L) {
    luaL_checkstring(L, 1);
    return call_and_charge_for_text(L);
}

static int table_concat(lua_State *L) {
    double length = check_length(L);
    charge_up_to(L, fmin(luaL_optnumber(L, 4, length), length) - fmax(luaL_optnumber(L, 3, 1), 1));
    return call_and_charge_for_text(L);
}

/* Its upvalue is the sort's comparison, or nil for `<`. */
static int compare_and_charge(lua_State *L) {
    ml_vm_charge(L, COMPARISON_COST);
    if (!lua_isnil(L, lua_upvalueindex(1))) {
        lua_pushvalue(L, lua_upvalueindex(1));
        lua_insert(L, 1);
        lua_call(L, 2, 1);
    } else {
        lua_pushboolean(L, lua_lessthan(L, 1, 2));
    }
    return 1;
}

/* A sort can take quadratic time, so each comparison must use fuel. */
static int table_sort(lua_State *L) {
    double length = check_length(L);
    lua_settop(L, 2);
    if (!lua_isnil(L, 2)) luaL_checktype(L, 2, LUA_TFUNCTION);
    charge_up_to(L, 2 * length * ilogb(length + 1));
    if (lua_isnil(L, 2) || lua_iscfunction(L, 2)) lua_pushcclosure(L, compare_and_charge, 1);
    return call_original(L);
}

static int coroutine_create(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    ml_vm_charge(L, COROUTINE_COST);
    return call_original(L);
}

static const struct {
    const char *library, *name;
    lua_CFunction replacement; /* NULL removes it */
} changes[] = {
    {"_G", "collectgarbage", NULL},
    {"_G", "dofile", NULL},
    {"_G", "gcinfo", NULL},
    {"_G", "getfenv", NULL},
    {"_G", "load", NULL},
    {"_G", "loadfile", NULL},
    {"_G", "loadstring", NULL},
    {"_G", "newproxy", NULL},
    {"_G", "setfenv", NULL},
    {"_G", "print", base_print},
    {"_G", "tostring", base_tostring},
    {"_G", "unpack", base_unpack},
    {"coroutine", "create", coroutine_create},
    {"string", "dump", NULL},
    {"string", "format", string_format},
    {"string", "lower", string_transform},
    {"string", "rep", string_rep},
    {"string", "reverse", string_transform},
    {"string", "sub", string_sub},
    {"string", "upper", string_transform},
    {"table", "concat", table_concat},
    {"table", "foreach", NULL},
    {"table", "foreachi", NULL},
    {"table", "maxn", NULL},
    {"table", "sort", table_sort},
};

void ml_vm_open_standard_library(lua_State *L) {
    for (size_t i = 0; i < ML_COUNT(changes); i++) {
        lua_getglobal(L, changes[i].library);
        if (changes[i].replacement) {
            lua_getfield(L, -1, changes[i].name);
            lua_pushcclosure(L, changes[i].replacement, 1);
        } else {
            lua_pushnil(L);
        }
        lua_setfield(L, -2, changes[i].name);
        lua_pop(L, 1);
    }
    register_meter(L);
}
