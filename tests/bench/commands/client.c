/* Sends the command "haul" over WebSocket and JSON, checks each result, and prints a JSON object.
 *
 *   client PORT SERVER_PID PER_SECOND SECONDS < TOKENS
 *
 * Each line of the input logs one connection in. Commands go to random connections at random
 * moments; or, if PER_SECOND is 0, each connection keeps WINDOW of them unanswered. The first fifth
 * of the time is not measured. */
#include <sys/timerfd.h>

#include "loopback.h"

enum { MOST_CONNECTIONS = 10000, WINDOW = 8, MOST_UNANSWERED = 256, MOST_EVENTS = 256 };
enum { BUFFER_BYTES = 1 << 16, MOST_FRAME_BYTES = 1024, PATIENCE_MS = 60000 };
#define TIMER UINT32_MAX

typedef struct {
    int socket;
    bool upgraded;
    char session[20]; /* begins each id, and is as long as the JavaScript client's */
    uint32_t sent, answered;
    long wood; /* in the last result, or 0 */
    double sent_at[MOST_UNANSWERED];
    char *rest; /* the start of a frame */
    size_t rest_size;
} connection;

static struct {
    connection *connections;
    size_t count, welcomed, sent, unanswered;
    int poller;
    bool refills, measures;
    delays results;
    char out[WINDOW * MOST_FRAME_BYTES];
    size_t out_size;
} client;

/* The mask is all zeros, which costs the server as much as any other. */
static void add_frame(const char *text, size_t size) {
    if (size > MOST_FRAME_BYTES - 8) errx(1, "a message is too long");
    uint8_t head[8] = {0x81, (uint8_t)(0x80 | (size < 126 ? size : 126))};
    size_t head_size = size < 126 ? 6 : 8;
    if (size >= 126) memcpy(head + 2, &(uint16_t){htons((uint16_t)size)}, 2);
    memcpy(client.out + client.out_size, head, head_size);
    memcpy(client.out + client.out_size + head_size, text, size);
    client.out_size += head_size + size;
}

static void flush(const connection *self) {
    if (client.out_size) write_all(self->socket, client.out, client.out_size);
    client.out_size = 0;
}

static void add_command(connection *self, double now) {
    if (self->sent - self->answered == MOST_UNANSWERED) errx(1, "the server does not keep up");
    char text[MOST_FRAME_BYTES];
    int size = snprintf(text, sizeof text,
                        "{\"op\":\"command\",\"id\":\"%s-%u\",\"name\":\"haul\",\"args\":{}}",
                        self->session, self->sent);
    add_frame(text, (size_t)size);
    self->sent_at[self->sent++ % MOST_UNANSWERED] = now;
    client.sent++;
    client.unanswered++;
}

/* A player's commands run in order and once each, so each result has one more wood. */
static void take_message(connection *self, const char *text, double now) {
    if (strstr(text, "\"op\":\"sync\"")) return;
    client.welcomed += strstr(text, "\"op\":\"welcome\"") != NULL;
    if (strstr(text, "\"op\":\"error\"")) errx(1, "the server said %s", text);
    if (!strstr(text, "\"op\":\"result\"")) return;
    const char *value = strstr(text, "\"value\":");
    long wood = value ? strtol(value + strlen("\"value\":"), NULL, 10) : 0;
    if (!wood || (self->wood && wood != self->wood + 1) || self->answered == self->sent)
        errx(1, "a wrong result after %ld wood: %s", self->wood, text);
    self->wood = wood;
    double sent_at = self->sent_at[self->answered++ % MOST_UNANSWERED];
    client.unanswered--;
    if (client.measures) add_delay(&client.results, now - sent_at);
    if (client.refills) add_command(self, now);
}

/* Returns the size of the frame or of the HTTP response at `at`, or 0 if it is not all there. */
static size_t take_frame(connection *self, char *at, size_t size, double now) {
    if (!self->upgraded) {
        const char *end = memmem(at, size, "\r\n\r\n", 4);
        self->upgraded = end != NULL;
        return end ? (size_t)(end + 4 - at) : 0;
    }
    const uint8_t *head = (const uint8_t *)at;
    if (size < 4) return 0;
    if (head[0] != 0x81 || head[1] > 126) errx(1, "an unexpected frame, of type %d", head[0] & 15);
    size_t start = head[1] < 126 ? 2 : 4,
           end = start + (head[1] < 126 ? head[1] : (size_t)head[2] << 8 | head[3]);
    if (size < end) return 0;
    char next = at[end];
    at[end] = '\0';
    take_message(self, at + start, now);
    at[end] = next;
    return end;
}

static void receive(connection *self) {
    static char bytes[2 * BUFFER_BYTES + 8];
    if (self->rest_size) memcpy(bytes, self->rest, self->rest_size);
    ssize_t got = read(self->socket, bytes + self->rest_size, BUFFER_BYTES);
    if (got <= 0) errx(1, "the server closed a connection");
    size_t size = self->rest_size + (size_t)got, at = 0;
    double now = seconds_on(CLOCK_MONOTONIC);
    for (size_t taken; (taken = take_frame(self, bytes + at, size - at, now));) at += taken;
    free(self->rest);
    self->rest_size = size - at;
    self->rest = self->rest_size ? malloc(self->rest_size) : NULL;
    if (self->rest) memcpy(self->rest, bytes + at, self->rest_size);
    flush(self);
}

static void poll_once(void) {
    struct epoll_event events[MOST_EVENTS];
    int count = epoll_wait(client.poller, events, MOST_EVENTS, PATIENCE_MS);
    if (!count) errx(1, "the server has fallen silent");
    for (int i = 0; i < count; i++)
        if (events[i].data.u32 != TIMER) receive(&client.connections[events[i].data.u32]);
}

static void log_in(int port, const char *token) {
    static const char upgrade[] = "GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\n"
                                  "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                  "Sec-WebSocket-Key: bWFyY2hsYW5kIGJlbmNoIQ==\r\n\r\n";
    connection *self = &client.connections[client.count];
    self->socket = connect_to(port);
    snprintf(self->session, sizeof self->session, "%011lx%08x",
             (unsigned long)(seconds_on(CLOCK_REALTIME) * 1000), (unsigned)lrand48());
    watch(client.poller, self->socket, (uint32_t)client.count++);
    write_all(self->socket, upgrade, sizeof upgrade - 1);
    while (!self->upgraded) poll_once();
    char text[2 * MOST_FRAME_BYTES];
    add_frame(text,
              (size_t)snprintf(text, sizeof text, "{\"op\":\"login\",\"token\":\"%s\"}", token));
    flush(self);
}

/* With `per_second` 0, it only answers results. */
static void run_for(double seconds, double per_second, int timer) {
    double now = seconds_on(CLOCK_MONOTONIC), end = now + seconds, due = per_second ? now : end;
    for (double armed = 0; (now = seconds_on(CLOCK_MONOTONIC)) < end; poll_once()) {
        while (due <= now) {
            connection *sender = &client.connections[(size_t)lrand48() % client.count];
            add_command(sender, seconds_on(CLOCK_MONOTONIC));
            flush(sender);
            due += random_gap(per_second);
        }
        if (armed == fmin(due, end)) continue;
        struct itimerspec when = {.it_value = to_timespec(armed = fmin(due, end))};
        need(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL), "timerfd_settime");
    }
}

static void measure(clockid_t server_clock, double per_second, double seconds) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    watch(client.poller, timer, TIMER);
    client.refills = !per_second;
    for (size_t i = 0; client.refills && i < client.count; i++) {
        for (int n = 0; n < WINDOW; n++)
            add_command(&client.connections[i], seconds_on(CLOCK_MONOTONIC));
        flush(&client.connections[i]);
    }
    run_for(seconds / 5, per_second, timer);
    client.measures = true;
    double began = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(server_clock);
    run_for(seconds * 4 / 5, per_second, timer);
    double took = seconds_on(CLOCK_MONOTONIC) - began, count = (double)client.results.count;
    cpu = seconds_on(server_clock) - cpu;
    client.refills = false;
    close(timer);
    while (client.unanswered) poll_once(); /* these count too, as the slowest may be among them */
    printf("{\"sent\": %zu, \"per_second\": %.0f, \"cpu_us\": %.2f, ", client.sent, count / took,
           cpu * 1e6 / fmax(count, 1));
    print_delays(&client.results);
    puts("}");
}

int main(int count, char **words) {
    if (count != 5) errx(2, "usage: client PORT SERVER_PID PER_SECOND SECONDS < TOKENS");
    clockid_t server_clock;
    if (clock_getcpuclockid((pid_t)number_of(words[2]), &server_clock))
        errx(2, "there is no process %s", words[2]);
    allow_many_files();
    client.connections = calloc(MOST_CONNECTIONS, sizeof *client.connections);
    need(client.connections != NULL, "calloc");
    client.poller = epoll_create1(0);
    char token[MOST_FRAME_BYTES];
    while (client.count < MOST_CONNECTIONS && scanf("%1023s", token) == 1)
        log_in((int)number_of(words[1]), token);
    if (!client.count) errx(2, "there are no tokens in the input");
    while (client.welcomed < client.count) poll_once();
    if (number_of(words[4])) measure(server_clock, number_of(words[3]), number_of(words[4]));
    return 0;
}
