/* What client.c and floor.c share. They use only libc, so that any revision's tree can build them.
 */
#ifndef BENCH_COMMANDS_LOOPBACK_H
#define BENCH_COMMANDS_LOOPBACK_H
#include <arpa/inet.h>
#include <err.h>
#include <math.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static inline void need(bool ok, const char *what) {
    if (!ok) err(1, "%s", what);
}

static inline double number_of(const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || number < 0) errx(2, "\"%s\" is no number of at least 0", text);
    return number;
}

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    need(!clock_gettime(clock, &now), "clock_gettime");
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline struct timespec to_timespec(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

/** The seconds between two arrivals of a Poisson process. The seed is fixed. */
static inline double random_gap(double per_second) { return -log(1 - drand48()) / per_second; }

static inline void allow_many_files(void) {
    struct rlimit limit;
    need(!getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    need(!setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

static inline struct sockaddr_in loopback_at(int port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static inline int without_delay(int socket) {
    need(socket >= 0 && !setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)),
         "a socket");
    return socket;
}

static inline int connect_to(int port) {
    struct sockaddr_in address = loopback_at(port);
    int connection = without_delay(socket(AF_INET, SOCK_STREAM, 0));
    need(!connect(connection, (struct sockaddr *)&address, sizeof address), "connect");
    return connection;
}

static inline void write_all(int file, const void *bytes, size_t size) {
    need(write(file, bytes, size) == (ssize_t)size, "write");
}

static inline void watch(int poller, int file, uint32_t tag) {
    need(!epoll_ctl(poller, EPOLL_CTL_ADD, file, &(struct epoll_event){EPOLLIN, {.u32 = tag}}),
         "epoll_ctl");
}

typedef struct {
    float *ms;
    size_t count, capacity;
} delays;

static inline void add_delay(delays *self, double seconds) {
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 1024;
        float *more = realloc(self->ms, self->capacity * sizeof *self->ms);
        need(more != NULL, "realloc");
        self->ms = more;
    }
    self->ms[self->count++] = (float)(seconds * 1000);
}

static inline int by_delay(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/** Prints two members of a JSON object, and frees the delays. */
static inline void print_delays(delays *self) {
    if (!self->count) errx(1, "nothing was answered");
    qsort(self->ms, self->count, sizeof *self->ms, by_delay);
    printf("\"p50_ms\": %.3f, \"p99_ms\": %.3f", self->ms[self->count / 2],
           self->ms[self->count * 99 / 100]);
    free(self->ms);
}
#endif
