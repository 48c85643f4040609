/* What each name means on each kind of entity. kernel/fields.lua works that out once, and then
 * `army.troops` costs one look-up by the address of the name, since Lua interns its strings. */
#ifndef ML_ENGINE_NATIVE_MEMBERS_H
#define ML_ENGINE_NATIVE_MEMBERS_H
#include "engine/native/native.h"

typedef enum { ML_MEMBER_READ, ML_MEMBER_WRITE, ML_MEMBER_FILTER, ML_MEMBER_USES } ml_member_use;

#define ML_EACH_MEMBER_TYPE(X)                                                                     \
    X(ML_MEMBER_UNKNOWN, "unknown")                                                                \
    X(ML_MEMBER_FIELD, "field")                                                                    \
    X(ML_MEMBER_REF, "ref")                                                                        \
    X(ML_MEMBER_PLAIN_TABLE, "plain table") /* rules see it just as it is stored */                \
    X(ML_MEMBER_TABLE, "table")                                                                    \
    X(ML_MEMBER_METHOD, "method")                                                                  \
    X(ML_MEMBER_PROPERTY, "property")                                                              \
    X(ML_MEMBER_X, "x")                                                                            \
    X(ML_MEMBER_Y, "y")                                                                            \
    X(ML_MEMBER_ID, "id")                                                                          \
    X(ML_MEMBER_KIND, "kind")                                                                      \
    X(ML_MEMBER_NUMBER, "number") /* this and the rest are only in filters */                      \
    X(ML_MEMBER_BOOL, "bool")                                                                      \
    X(ML_MEMBER_STRING, "string")                                                                  \
    X(ML_MEMBER_NEAR, "near")                                                                      \
    X(ML_MEMBER_WITHIN, "within")                                                                  \
    X(ML_MEMBER_LIMIT, "limit")

#define ML_MEMBER_CONSTANT(type, name) type,
typedef enum { ML_EACH_MEMBER_TYPE(ML_MEMBER_CONSTANT) } ml_member_type;

typedef struct {
    ml_member_type type;
    uint32_t number; /* a field's, or a registry reference to a function */
} ml_member;

/** The name is the value at `index`. 0 if that is no string. */
static inline uint64_t ml_member_key(lua_State *L, int index, int kind, ml_member_use use) {
    if (kind == ML_NO_KIND || lua_type(L, index) != LUA_TSTRING) return 0;
    return (uintptr_t)lua_tostring(L, index) | (uint64_t)(kind * ML_MEMBER_USES + (int)use) << 48;
}

static inline ml_member ml_member_find(const ml_native_state *state, uint64_t key) {
    uint64_t packed = ml_idmap_get(&state->members, key);
    return (ml_member){(ml_member_type)(packed >> 32), (uint32_t)packed};
}
#endif
