/* The most that the broker and the kernel allow: agents that answer every packet with a ready-made one.
 * Usage: floor PORT USERS. Prints agent-rounds a second. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define WARM_UP_SECONDS 0.5
#define TIMED_SECONDS 3.0

/* An MQTT 3.1.1 PUBLISH at QoS 0, with a topic such as "tx/00042". */
typedef struct {
    char type, remaining, topic_length[2], topic[8], payload[36];
} Publish;

static Publish publish_to(const char *direction, int user) {
    Publish packet = {0x30, sizeof packet - 2, {0, sizeof packet.topic}};
    char topic[32];
    snprintf(topic, sizeof topic, "%s/%05d", direction, user);
    memcpy(packet.topic, topic, sizeof packet.topic);
    return packet;
}

static void exchange(int link, const void *out, ssize_t out_size, void *in, ssize_t in_size) {
    if (out_size && write(link, out, out_size) != out_size) err(1, "write");
    if (recv(link, in, in_size, MSG_WAITALL) != in_size) errx(1, "the broker hung up");
}

static int subscribed_link(int port, const char *filter, char length) {
    struct sockaddr_in broker = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int link = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(link, (struct sockaddr *)&broker, sizeof broker)) err(1, "connect");
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* CONNECT with an empty client id, which the broker fills in, and SUBSCRIBE right behind it. */
    char packets[64] = "\x10\x0c\0\4MQTT\4\2\0\0\0\0\x82?\0\1\0?", acknowledgements[4 + 5];
    packets[15] = length + 5;
    packets[19] = length;
    memcpy(packets + 20, filter, length);
    exchange(link, packets, 21 + length, acknowledgements, sizeof acknowledgements);
    return link;
}

static double seconds(void) {
    struct timeval time;
    gettimeofday(&time, NULL);
    return time.tv_sec + 1e-6 * time.tv_usec;
}

static long play_for(double duration, int link, Publish *outcomes, Publish *transmissions, int users) {
    long rounds = 0;
    for (double end = seconds() + duration; seconds() < end; rounds++)
        exchange(link, outcomes, users * sizeof(Publish), transmissions, users * sizeof(Publish));
    return rounds;
}

int main(int count, char **arguments) {
    if (count != 3) errx(2, "usage: floor PORT USERS");
    int port = atoi(arguments[1]), users = atoi(arguments[2]), link = subscribed_link(port, "tx/+", 4);
    Publish *outcomes = calloc(users, sizeof(Publish)), *transmissions = calloc(users, sizeof(Publish));
    pid_t *agents = calloc(users, sizeof(pid_t));
    for (int user = 0; user < users; user++) {
        Publish outcome = outcomes[user] = publish_to("rx", user), transmission = publish_to("tx", user);
        if ((agents[user] = fork()) < 0) err(1, "fork");
        if (agents[user]) continue;
        int own = subscribed_link(port, outcome.topic, sizeof outcome.topic);
        while (1) exchange(own, &transmission, sizeof(Publish), &outcome, sizeof(Publish));
    }
    exchange(link, NULL, 0, transmissions, users * sizeof(Publish));
    play_for(WARM_UP_SECONDS, link, outcomes, transmissions, users);
    double began = seconds();
    long rounds = play_for(TIMED_SECONDS, link, outcomes, transmissions, users);
    printf("%f\n", rounds * users / (seconds() - began));
    while (users--) kill(agents[users], SIGKILL);
    return 0;
}
