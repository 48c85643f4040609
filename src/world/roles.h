/* Roles: the fields that the runtime's Lua declares and C also uses, each with its stored name.
 * Their numbers are found whenever the schema changes. A role follows from the name, so an edge
 * knows it from the manifest alone. */
#ifndef ML_WORLD_ROLES_H
#define ML_WORLD_ROLES_H

#define ML_EACH_ROLE(X)                                                                            \
    X(ML_ROLE_TARGET, "$target")   /* what an army marches on */                                   \
    X(ML_ROLE_FOLLOWS, "$follows") /* the entities that a player follows */                        \
    X(ML_ROLE_ALLIES, "$allies")                                                                   \
    X(ML_ROLE_ENEMIES, "$enemies")                                                                 \
    X(ML_ROLE_OPEN, "$open")     /* a blocker lets everyone through; affects routing */            \
    X(ML_ROLE_PASSES, "$passes") /* whom a team's blockers let through; affects routing */         \
    X(ML_ROLE_ORDER, "$order")                                                                     \
    X(ML_ROLE_INSTANCE, "$instance") /* that it is in; nil on the main map, and off any */         \
    X(ML_INSTANCE_MAP, "$map")                                                                     \
    X(ML_INSTANCE_SHAPE, "$shape") /* an ml_shape; nil on a navmesh */                             \
    X(ML_INSTANCE_STAGGER, "$stagger")                                                             \
    X(ML_INSTANCE_ADMITTED, "$admitted") /* the players and teams that may see into it */          \
    X(ML_TERRAIN_NAME, "$name")          /* see world/terrain.h, for this and the next */          \
    X(ML_TERRAIN_GENERATION, "$generation")                                                        \
    X(ML_TIMER_NAME, "name")                                                                       \
    X(ML_TIMER_ENTITY, "entity")                                                                   \
    X(ML_TIMER_ARGS, "args")                                                                       \
    X(ML_TIMER_ORDER, "order")                                                                     \
    X(ML_TIMER_DUE, "due")                                                                         \
    X(ML_TIMER_WAITING, "waiting") /* see engine/throttle.c, for this and the next four */         \
    X(ML_HANDLER_NAME, "name")                                                                     \
    X(ML_HANDLER_DISABLED, "disabled")                                                             \
    X(ML_HANDLER_QUEUE, "queue")                                                                   \
    X(ML_HANDLER_TIMERS, "timers")                                                                 \
    X(ML_HANDLER_IDLE, "idle") /* see engine/systems.c, for this and the next three */             \
    X(ML_HANDLER_CURSOR_KIND, "cursor_kind")                                                       \
    X(ML_HANDLER_CURSOR, "cursor")                                                                 \
    X(ML_HANDLER_LOAD, "load")                                                                     \
    X(ML_RECEIPT_KEY, "key") /* see engine/receipts.c, for this and the next eight */              \
    X(ML_RECEIPT_REPLY, "reply")                                                                   \
    X(ML_RECEIPT_LARGE_BYTES, "large_bytes")                                                       \
    X(ML_RECEIPT_NEXT, "next")                                                                     \
    X(ML_RECEIPT_TIME, "time")                                                                     \
    X(ML_PLAYER_RECEIPTS, "$receipts")                                                             \
    X(ML_PLAYER_LARGE_BYTES, "$large_reply_bytes")                                                 \
    X(ML_PLAYER_OLDEST_RECEIPT, "$oldest_receipt")                                                 \
    X(ML_PLAYER_NEWEST_RECEIPT, "$newest_receipt")                                                 \
    X(ML_PLAYER_GATEWAY, "$gateway") /* see host/presence.c, for this and the next */              \
    X(ML_PLAYER_SESSION, "$session")                                                               \
    X(ML_SEARCH_RANK, "rank") /* see engine/search_queue.c */                                      \
    X(ML_SEARCH_REQUEST, "request")                                                                \
    X(ML_SEARCH_CREDIT, "credit")                                                                  \
    X(ML_SEARCH_RESTARTS, "restarts")

#define ML_ROLE_CONSTANT(role, name) role,
typedef enum { ML_EACH_ROLE(ML_ROLE_CONSTANT) ML_ROLES } ml_field_role;

enum { ML_NO_FIELD = -1 };
#endif
