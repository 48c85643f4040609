/* Players and spectators share `max_clients`. Every other connection uses the reserve beyond that,
 * where the oldest is evicted to make room. Age alone decides: if silent ones went first, a crowd
 * that had each sent one byte would make every newcomer the next to go.
 *
 * The count of players is shared among shards. Spectators and newcomers are all on shard 0. */
#include "net/admission.h"

#include <stdio.h>
#include <sys/resource.h>

#include "net/service_http.h"

enum {
    RESERVE = ML_MAX_CALLS + 256, /* so that service calls cannot take them all */
    SPARE_DESCRIPTORS = 128,      /* for the store and the rest of the process */
    LOOP_DESCRIPTORS = 3,         /* of each shard after the first */
    LOG_EVERY_MS = 10000,
};

/* How many of the wanted connections the limit on open files leaves room for. */
static size_t room_for(size_t wanted, size_t spare) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit)) return wanted;
    return ML_MIN(wanted, limit.rlim_cur - ML_MIN(limit.rlim_cur / 2, spare));
}

static void warn(const ml_sockets *sockets, const char *line) {
    const ml_gateway_options *options = sockets->options;
    if (options->log) options->log(options->context, "warning", "connections", line);
}

void ml_admission_open(ml_sockets *sockets) {
    const ml_gateway_options *options = sockets->options;
    size_t wanted = options->max_connections > 0 ? (size_t)options->max_connections
                                                 : ML_GATEWAY_DEFAULT_CONNECTIONS;
    size_t groups = options->internal ? 2 : 1;
    size_t spare = SPARE_DESCRIPTORS + (sockets->totals->shards - 1) * LOOP_DESCRIPTORS;
    size_t room = room_for(wanted + groups * RESERVE, spare);
    /* Where files are short, the reserves shrink first, down to an eighth of the room. */
    size_t reserve = ML_MAX(room - ML_MIN(wanted, room), room / 8) / groups;
    reserve = ML_MAX(ML_MIN(reserve, RESERVE), 1);
    ml_socket_totals *totals = sockets->totals;
    totals->max_clients = ML_MIN(wanted, room - ML_MIN(room, groups * reserve));
    totals->reserve = reserve;
    if (totals->max_clients == wanted) return;
    char line[200];
    snprintf(line, sizeof line,
             "the limit on open files lowers --max-connections from %zu to %zu; raise it to %zu",
             wanted, totals->max_clients, wanted + groups * RESERVE + spare);
    warn(sockets, line);
}

void ml_admission_log(ml_sockets *sockets, int64_t now_ms) {
    if (now_ms < sockets->next_log_ms) return;
    const ml_socket_totals *totals = sockets->totals;
    const struct {
        size_t count;
        const char *what;
    } counters[ML_LOGGED_TOTALS] = {
        {totals->refused, "connections turned away because the server is full"},
        {totals->evicted, "connections with no player closed to make room"},
        {totals->shed, "connections dropped because unsent and unread bytes passed 256 MB in all"},
        {totals->accept_failures,
         "failures to accept a connection for lack of open files or memory"},
    };
    for (size_t i = 0; i < ML_COUNT(counters); i++) {
        if (counters[i].count == sockets->logged[i]) continue;
        char line[200];
        snprintf(line, sizeof line, "%s: %zu", counters[i].what,
                 counters[i].count - sockets->logged[i]);
        warn(sockets, line);
        sockets->logged[i] = counters[i].count;
        sockets->next_log_ms = now_ms + LOG_EVERY_MS;
    }
}

void ml_admission_enter(ml_connection *conn) {
    TAILQ_INSERT_TAIL(&conn->group->by_class[conn->class], conn, in_class);
    conn->group->counts[conn->class]++;
    conn->group->count++;
}

void ml_admission_leave(ml_connection *conn) {
    TAILQ_REMOVE(&conn->group->by_class[conn->class], conn, in_class);
    conn->group->counts[conn->class]--;
    conn->group->count--;
    if (conn->class == ML_CLASS_PLAYER) conn->sockets->totals->players--;
}

bool ml_admission_has_room(const ml_sockets *sockets) {
    return sockets->totals->players < sockets->totals->max_clients;
}

size_t ml_admission_capacity(const ml_sockets *sockets, const ml_connection_group *group) {
    const ml_socket_totals *totals = sockets->totals;
    return totals->reserve + (group == &sockets->public ? totals->max_clients : 0);
}

bool ml_admission_is_full(const ml_sockets *sockets, const ml_connection_group *group) {
    size_t moved = group == &sockets->public ? sockets->totals->moved : 0;
    return group->count + moved >= ml_admission_capacity(sockets, group);
}

void ml_admission_count_refusal(ml_sockets *sockets) {
    sockets->totals->refused++;
    if (sockets->manager) sockets->manager->stats.busy++;
}

static void close_as_full(ml_connection *conn) {
    ml_session_close(conn->session, ML_CLOSE_TRY_AGAIN_LATER, "server_full", "the server is full");
}

void ml_admission_refuse(ml_connection *conn) {
    conn->sockets->totals->refused++;
    close_as_full(conn);
}

static ml_connection_class class_of(const ml_connection *conn) {
    const ml_session *session = conn->session;
    if (conn->closing) return ML_CLASS_ANONYMOUS;
    if (!session) return conn->http.ticket ? ML_CLASS_PENDING : ML_CLASS_ANONYMOUS;
    if (session->viewer) return session->player ? ML_CLASS_PLAYER : ML_CLASS_SPECTATOR;
    return session->logging_in ? ML_CLASS_PENDING : ML_CLASS_ANONYMOUS;
}

static size_t clients_with(const ml_sockets *sockets, size_t players) {
    return players + sockets->public.counts[ML_CLASS_SPECTATOR];
}

/* False if there is none. */
static bool evict_newest_spectator(ml_sockets *sockets) {
    ml_connection *newest =
        TAILQ_LAST(&sockets->public.by_class[ML_CLASS_SPECTATOR], ml_connection_list);
    /* A spectator who has just logged in may still be in that class. */
    while (newest && newest->session->player)
        newest = TAILQ_PREV(newest, ml_connection_list, in_class);
    if (!newest) return false;
    sockets->totals->evicted++;
    close_as_full(newest);
    return true;
}

void ml_admission_trim(ml_sockets *sockets) {
    while (clients_with(sockets, sockets->totals->players) > sockets->totals->max_clients)
        if (!evict_newest_spectator(sockets)) return;
}

void ml_admission_review(ml_connection *conn) {
    ml_connection_class class = class_of(conn);
    if (class == conn->class) return;
    ml_admission_leave(conn);
    conn->class = class;
    ml_admission_enter(conn);
    if (class < ML_CLASS_SPECTATOR) return;

    ml_sockets *sockets = conn->sockets;
    ml_socket_totals *totals = sockets->totals;
    size_t rank =
        class == ML_CLASS_PLAYER ? ++totals->players : clients_with(sockets, totals->players);
    if (rank > totals->max_clients)
        ml_admission_refuse(conn);
    else
        ml_admission_trim(sockets);
}
