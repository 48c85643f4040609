/* What the kernel alone charges for a server's work, on loopback. Each mode prints a JSON object.
 *
 *   floor sends CONNECTIONS BYTES PER_SECOND SECONDS
 *       Writes to each connection in turn, in a burst every 10 ms, while another thread reads.
 *       `send_us` is the writing thread's CPU time for one.
 *   floor durable FILE BYTES PER_SECOND SECONDS
 *       A request is appended to the file, synced and echoed. Gives the round trip's `p50_ms` and
 *       `p99_ms`, and the serving thread's `cpu_us` for one.
 */
#include <fcntl.h>
#include <pthread.h>

#include "loopback.h"

enum { MOST_BYTES = 1 << 16, MOST_EVENTS = 256, BURSTS_A_SECOND = 100 };

typedef struct {
    size_t connections, bytes;
    double per_second, seconds;
    int listener, port, poller, file;
    double cpu_seconds; /* of the thread that serves */
} workload;

static void sleep_until(double moment) {
    struct timespec until = to_timespec(moment);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void listen_anywhere(workload *work) {
    struct sockaddr_in address = loopback_at(0);
    work->listener = socket(AF_INET, SOCK_STREAM, 0);
    need(
        work->listener >= 0 && !bind(work->listener, (struct sockaddr *)&address, sizeof address) &&
            !listen(work->listener, 1) &&
            !getsockname(work->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
        "listen");
    work->port = ntohs(address.sin_port);
}

static size_t send_count(const workload *work) {
    return (size_t)(work->per_second * work->seconds);
}

static void *drain(void *context) {
    const workload *work = context;
    static char bytes[MOST_BYTES];
    struct epoll_event events[MOST_EVENTS];
    for (size_t left = send_count(work) * work->bytes; left;)
        for (int i = epoll_wait(work->poller, events, MOST_EVENTS, -1); i-- > 0;) {
            ssize_t size = read((int)events[i].data.u32, bytes, sizeof bytes);
            need(size > 0, "read");
            left -= (size_t)size;
        }
    return NULL;
}

static void measure_sends(workload *work) {
    static const char bytes[MOST_BYTES];
    int *sockets = calloc(work->connections, sizeof *sockets);
    need(sockets != NULL, "calloc");
    work->poller = epoll_create1(0);
    for (size_t i = 0; i < work->connections; i++) {
        int client = connect_to(work->port);
        watch(work->poller, client, (uint32_t)client);
        sockets[i] = without_delay(accept(work->listener, NULL, NULL));
    }
    pthread_t reader;
    need(!pthread_create(&reader, NULL, drain, work), "pthread_create");
    size_t count = send_count(work), burst = (size_t)ceil(work->per_second / BURSTS_A_SECOND);
    double began = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < count; i++) {
        if (i % burst == 0) sleep_until(began + (double)i / work->per_second);
        write_all(sockets[i % work->connections], bytes, work->bytes);
    }
    cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu;
    pthread_join(reader, NULL);
    printf("{\"send_us\": %.3f}\n", cpu * 1e6 / (double)count);
    free(sockets);
}

static void *serve_durably(void *context) {
    workload *work = context;
    static char bytes[MOST_BYTES];
    int client = without_delay(accept(work->listener, NULL, NULL));
    while (recv(client, bytes, work->bytes, MSG_WAITALL) > 0) {
        write_all(work->file, bytes, work->bytes);
        need(!fdatasync(work->file), "fdatasync");
        write_all(client, bytes, work->bytes);
    }
    work->cpu_seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void measure_durable(workload *work, const char *path) {
    static char bytes[MOST_BYTES];
    work->file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    need(work->file >= 0, path);
    pthread_t server;
    need(!pthread_create(&server, NULL, serve_durably, work), "pthread_create");
    int connection = connect_to(work->port);
    delays trips = {0};
    double due = seconds_on(CLOCK_MONOTONIC);
    for (size_t i = 0; i < send_count(work); i++) {
        sleep_until(due += random_gap(work->per_second));
        double sent = seconds_on(CLOCK_MONOTONIC);
        write_all(connection, bytes, work->bytes);
        need(recv(connection, bytes, work->bytes, MSG_WAITALL) > 0, "recv");
        add_delay(&trips, seconds_on(CLOCK_MONOTONIC) - sent);
    }
    close(connection);
    pthread_join(server, NULL);
    unlink(path);
    printf("{\"cpu_us\": %.1f, ", work->cpu_seconds * 1e6 / (double)trips.count);
    print_delays(&trips);
    puts("}");
}

int main(int count, char **words) {
    bool sends = count == 6 && !strcmp(words[1], "sends");
    if (!sends && (count != 6 || strcmp(words[1], "durable") != 0))
        errx(2, "usage: floor (sends CONNECTIONS | durable FILE) BYTES PER_SECOND SECONDS");
    workload work = {.connections = sends ? (size_t)number_of(words[2]) : 1,
                     .bytes = (size_t)number_of(words[3]),
                     .per_second = number_of(words[4]),
                     .seconds = number_of(words[5])};
    if (!work.connections || !work.bytes || work.bytes > MOST_BYTES || !send_count(&work))
        errx(2, "it takes a connection, 1 to %d bytes, and time for one send", MOST_BYTES);
    allow_many_files();
    listen_anywhere(&work);
    if (sends)
        measure_sends(&work);
    else
        measure_durable(&work, words[2]);
    return 0;
}
