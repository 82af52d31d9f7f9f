/* The rounds: sections 3 and 4 of "What an agent must do". */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent.h"

#define ROUNDS_AHEAD 16
#define MAX_WAITING 100

struct said {
    int round, band;
};

static struct view view;
static const cJSON *neighbours, *policy;
static int delay, last_round;
static bool paced, finished;

static int now = NONE; /* the round of the last transmission */
static int band;
static cJSON *held; /* an outcome whose announcements have not all come */

/* Two rings, indexed by round: what each neighbour said, and what this user said. */
static int ring;
static struct said *inbox, *outbox;
static int due; /* the round whose announcements are the next to be heard */

static struct said *new_ring(int size) {
    struct said *slots = malloc(size * sizeof *slots);
    if (!slots) abort();
    for (int i = 0; i < size; i++) slots[i].round = NONE;
    return slots;
}

void take_seat(const cJSON *seat) {
    const cJSON *place = GET(seat, "place");
    neighbours = GET(place, "neighbours");
    policy = GET(place, "announce");
    delay = NUMBER(seat, "delay");
    paced = cJSON_IsTrue(GET(seat, "paced"));
    last_round = NUMBER(place, "leave") - 1;
    due = NUMBER(seat, "first_round") - delay;
    view.user = NUMBER(place, "user");
    view.bands = NUMBER(GET(seat, "public"), "bands");
    view.talks = policy != NULL;
    view.neighbours = cJSON_GetArraySize(neighbours);
    view.neighbour_band = malloc((view.neighbours + 1) * sizeof(int));
    for (int i = 0; i < view.neighbours; i++) view.neighbour_band[i] = NONE;
    ring = delay + ROUNDS_AHEAD + 1;
    inbox = new_ring((view.neighbours + 1) * ring);
    outbox = new_ring(ring);
}

static int neighbour_index(int user) {
    int index = 0;
    const cJSON *neighbour;
    cJSON_ArrayForEach(neighbour, neighbours) {
        if (neighbour->valueint == user) return index;
        index++;
    }
    return NONE;
}

/* The announcement of the due round from this sender, if it has come. */
static const struct said *due_from(int sender) {
    const struct said *slot = &inbox[neighbour_index(sender) * ring + due % ring];
    return slot->round == due ? slot : NULL;
}

static void note_quality(const cJSON *message) {
    int index = 0;
    const cJSON *value;
    cJSON_ArrayForEach(value, GET(message, "quality")) view.quality[index++] = value->valuedouble;
}

static bool must_announce(void) {
    static int last_band = NONE, changed_in, said_in;
    if (band != last_band) last_band = band, changed_in = now;
    bool say = !strcmp(TEXT(policy, "on"), "every-round") || now - changed_in <= NUMBER(policy, "repeats") ||
               (GET(policy, "heartbeat") && now - said_in >= NUMBER(policy, "heartbeat"));
    if (say) said_in = now;
    return say;
}

/* Publishes the announcements from round `since` on, and then the transmission. */
static void send_from(int since) {
    char text[2048];
    int announced = 0;
    for (int round = since < 0 ? 0 : since; round <= now; round++) {
        const struct said *said = &outbox[round % ring];
        if (said->round != round) continue;
        int size = sprintf(text, "{\"round\":%d,\"band\":%d}", round, said->band);
        if (round == now) announced = size;
        publish("peer", text, 0);
    }
    char *end = text + sprintf(text, "{\"round\":%d,\"bands\":[%d]", now, band);
    if (announced) end += sprintf(end, ",\"announced\":%d", announced);
    if (held) {
        int count = 0;
        const cJSON *sender;
        end += sprintf(end, ",\"waiting\":[");
        cJSON_ArrayForEach(sender, GET(held, "heard")) {
            if (!due_from(sender->valueint) && count < MAX_WAITING)
                end += sprintf(end, "%s%d", count++ ? "," : "", sender->valueint);
        }
        end += sprintf(end, "]");
    }
    sprintf(end, "}");
    publish("medium/tx", text, 0);
}

static void resend(void) { send_from(now - delay - 1); }

static void transmit(int round, int chosen) {
    now = round, band = chosen;
    if (view.talks && must_announce()) outbox[now % ring] = (struct said){now, band};
    send_from(now);
}

/* Learns from the held outcome and transmits, unless it must wait for an announcement. */
static bool advance(void) {
    const cJSON *sender;
    cJSON_ArrayForEach(sender, GET(held, "heard")) {
        if (!paced && !due_from(sender->valueint)) return false;
    }
    cJSON_ArrayForEach(sender, GET(held, "heard")) {
        const struct said *said = due_from(sender->valueint);
        if (said) view.neighbour_band[neighbour_index(sender->valueint)] = said->band;
    }
    note_quality(held);
    int round = NUMBER(held, "round"), used = GET(held, "kept") ? NUMBER(held, "kept") : band;
    int chosen = next_band(&view, round, used, NUMBER(held, "throughput"));
    cJSON_Delete(held);
    held = NULL;
    due++;
    transmit(round + 1, chosen);
    return true;
}

void hear_go(const cJSON *go) {
    int round = NUMBER(go, "round");
    if (now == NONE) {
        note_quality(go);
        transmit(round, first_band(&view));
    } else if (round == now) {
        resend();
    } else if (paced && round > now) {
        transmit(round, band);
    }
}

void hear_outcome(const cJSON *outcome) {
    int round = NUMBER(outcome, "round");
    if (now == NONE || round < now - 1 || (round > now && !paced)) return;
    if (round == now - 1 || finished) {
        resend();
    } else if (round >= last_round || GET(outcome, "last")) {
        finished = true;
    } else {
        bool repeated = held != NULL;
        cJSON_Delete(held);
        held = cJSON_Duplicate(outcome, true);
        due = round - delay;
        if (!advance() && repeated) resend();
    }
}

void hear_announcement(int sender, const cJSON *announcement) {
    double round = NUMBER(announcement, "round"), said = NUMBER(announcement, "band"); /* NaN if missing */
    int index = neighbour_index(sender);
    if (index == NONE || !(round >= 0 && round >= due && round < due + ring && said >= 0 && said < view.bands)) return;
    struct said *slot = &inbox[index * ring + (int)round % ring];
    if (slot->round == (int)round) return;
    *slot = (struct said){round, said};
    if (held) advance();
}
