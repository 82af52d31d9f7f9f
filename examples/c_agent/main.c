/* Joining, sitting down and stopping: sections 1, 2 and 5 of "What an agent must do". */

#include <mosquitto.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

#define JOIN_SECONDS 120.0
#define RETRY_SECONDS 1.0

static const char *host, *ca, *certificate, *key;
static int port;
static cJSON *credentials, *answer;
static const cJSON *seat; /* NULL while joining */

static struct mosquitto *broker;
static char client[33];
static char me[33]; /* the last level of this agent's topics: its client id, and then its user's number */
static int unacknowledged = NONE; /* subscriptions */
static double deadline, join_due;
static const char *failure;
static bool stopped, leaving;

static double clock_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void die(const char *what, const char *why) {
    fprintf(stderr, "c_agent: %s: %s\n", what, why);
    exit(1);
}

static const char *topic(const char *kind, const char *who) {
    static char text[256];
    snprintf(text, sizeof text, "bandshare/%s/%s/%s", TEXT(credentials, "run"), kind, who);
    return text;
}

void publish(const char *kind, const char *payload, int qos) {
    mosquitto_publish(broker, NULL, topic(kind, me), strlen(payload), payload, qos, false);
}

static const char *status(const char *state) {
    static char text[512];
    snprintf(text, sizeof text, "{\"epoch\":\"%s\",\"state\":\"%s\",\"reason\":\"%s\"}", TEXT(seat, "epoch"), state,
             failure ? failure : "");
    return text;
}

/* Asks for a seat, or tells the coordinator how this agent is. */
static void report(void) {
    char join[256];
    if (unacknowledged) return;
    if (seat) {
        publish("control/status", status(stopped ? "done" : failure ? "failed" : "ready"), 1);
    } else {
        snprintf(join, sizeof join, "{\"version\":1,\"token\":\"%s\"}", TEXT(credentials, "token"));
        publish("control/join", join, 1);
    }
}

static void subscribe(const char *kind, const char *who, int qos) {
    mosquitto_subscribe(broker, NULL, topic(kind, who), qos);
    unacknowledged++;
}

static void on_connect(struct mosquitto *self, void *unused, int code) {
    (void)self, (void)unused;
    if (code) die("the broker refused the connection", mosquitto_connack_string(code));
    unacknowledged = 0;
    if (!seat) {
        subscribe("control/answer", me, 1);
        return;
    }
    subscribe("control", "beat", 1);
    subscribe("control/go", me, 1);
    subscribe("medium/rx", me, 0);
    const cJSON *place = GET(seat, "place"), *neighbour;
    const cJSON *heard = GET(place, "announce") ? GET(place, "neighbours") : NULL;
    cJSON_ArrayForEach(neighbour, heard) {
        char number[16];
        snprintf(number, sizeof number, "%d", neighbour->valueint);
        subscribe("peer", number, 0);
    }
}

static void on_subscribe(struct mosquitto *self, void *unused, int id, int count, const int *granted) {
    (void)self, (void)unused, (void)id, (void)count;
    if (granted[0] >= 128) die("the broker refused a subscription", "install the access rules");
    unacknowledged--;
    report();
}

static void hear_beat(const cJSON *beat) {
    bool wanted = failure != NULL;
    const cJSON *name;
    deadline = clock_now() + NUMBER(seat, "patience");
    cJSON_ArrayForEach(name, GET(beat, "awaited")) wanted |= !strcmp(name->valuestring, me);
    if (!strcmp(TEXT(beat, "phase"), "stop") && !stopped) stopped = wanted = true;
    if (!strcmp(TEXT(beat, "phase"), "end")) leaving = true;
    else if (wanted) report();
}

static void on_message(struct mosquitto *self, void *unused, const struct mosquitto_message *message) {
    (void)self, (void)unused;
    cJSON *body = cJSON_ParseWithLength(message->payload, message->payloadlen);
    if (!body) return;
    if (!seat) {
        answer = body, leaving = true;
        return;
    }
    bool this_run = !strcmp(TEXT(body, "epoch"), TEXT(seat, "epoch"));
    if (strstr(message->topic, "/peer/")) hear_announcement(atoi(strrchr(message->topic, '/') + 1), body);
    else if (strstr(message->topic, "/medium/rx/")) hear_outcome(body);
    else if (this_run && strstr(message->topic, "/control/go/")) hear_go(body);
    else if (this_run) hear_beat(body);
    cJSON_Delete(body);
}

static void new_client(const cJSON *login) {
    unsigned char bytes[16];
    if (getentropy(bytes, sizeof bytes)) die("no client id", "the system has no random numbers");
    for (size_t i = 0; i < sizeof bytes; i++) sprintf(client + 2 * i, "%02x", bytes[i]);
    broker = mosquitto_new(client, true, NULL);
    mosquitto_username_pw_set(broker, TEXT(login, "username"), TEXT(login, "password"));
    mosquitto_int_option(broker, MOSQ_OPT_TCP_NODELAY, 1);
    if (ca && mosquitto_tls_set(broker, ca, NULL, certificate, key, NULL)) die("TLS", "a file cannot be read");
    mosquitto_connect_callback_set(broker, on_connect);
    mosquitto_subscribe_callback_set(broker, on_subscribe);
    mosquitto_message_callback_set(broker, on_message);
}

/* Until it is time to leave, or `deadline` has passed. It connects again whenever the connection breaks. */
static void serve(void) {
    int trouble = MOSQ_ERR_NO_CONN;
    for (leaving = false; !leaving && clock_now() < deadline && !(trouble && stopped);) {
        if (trouble) {
            unacknowledged = NONE;
            trouble = mosquitto_connect(broker, host, port, 60);
        }
        if (!trouble) trouble = mosquitto_loop(broker, 100, 1);
        if (trouble) usleep(100000);
        if (!seat && !leaving && clock_now() > join_due) {
            join_due = clock_now() + RETRY_SECONDS;
            report();
        }
    }
    if (!leaving && !stopped)
        die("nothing came from the coordinator", trouble ? mosquitto_strerror(trouble) : "is it running?");
    mosquitto_disconnect(broker);
    mosquitto_destroy(broker);
}

static cJSON *read_json(const char *path) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    if (!file || !fread(text, 1, sizeof text - 1, file) || fclose(file)) die(path, "cannot be read");
    cJSON *json = cJSON_Parse(text);
    if (!json) die(path, "is not JSON");
    return json;
}

int main(int count, char **arguments) {
    if (count != 4 && count != 5 && count != 7) die("usage", "c_agent CREDENTIALS.json HOST PORT [CA [CERT KEY]]");
    credentials = read_json(arguments[1]);
    host = arguments[2], port = atoi(arguments[3]), ca = arguments[4];
    if (count == 7) certificate = arguments[5], key = arguments[6];
    signal(SIGPIPE, SIG_IGN);
    mosquitto_lib_init();

    new_client(GET(credentials, "login"));
    strcpy(me, client);
    deadline = clock_now() + JOIN_SECONDS;
    serve();
    if (GET(answer, "refused")) die("refused", TEXT(answer, "refused"));
    if (!(seat = GET(answer, "seat"))) return 0;

    take_seat(seat);
    if (GET(seat, "radio")) failure = "The agent in C has no radio.";
    new_client(GET(seat, "login"));
    snprintf(me, sizeof me, "%d", (int)NUMBER(GET(seat, "place"), "user"));
    const char *will = status("lost");
    mosquitto_will_set(broker, topic("control/status", me), strlen(will), will, 1, false);
    deadline = clock_now() + NUMBER(seat, "patience");
    serve();
    if (failure) die("failed", failure);
    return 0;
}
