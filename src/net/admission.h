/* Decides which connections there is room for, and which give way. See docs/network.md. */
#ifndef ML_NET_ADMISSION_H
#define ML_NET_ADMISSION_H
#include "net/connection.h"

/** Sets the limits, within the process's limit on open files. */
void ml_admission_open(ml_sockets *sockets);

/** Logs who was turned away or closed for lack of room, at most once in ten seconds. */
void ml_admission_log(ml_sockets *sockets, int64_t now_ms);

/** Whether the players leave room for one more session. */
bool ml_admission_has_room(const ml_sockets *sockets);
size_t ml_admission_capacity(const ml_sockets *sockets, const ml_connection_group *group);
/** Whether a group of shard 0 has no room for another connection. */
bool ml_admission_is_full(const ml_sockets *sockets, const ml_connection_group *group);
/** Closes the spectators whose places have been taken by players on other shards. */
void ml_admission_trim(ml_sockets *sockets);
/** Counts a connection that is turned away. */
void ml_admission_count_refusal(ml_sockets *sockets);
/** Tells a session that the server is full, and closes it. */
void ml_admission_refuse(ml_connection *conn);

/* These add it to the end of its class's list, and take it out. */
void ml_admission_enter(ml_connection *conn);
void ml_admission_leave(ml_connection *conn);
/** Puts it in the class that now fits it. If that makes one client too many, it closes one. */
void ml_admission_review(ml_connection *conn);
#endif
