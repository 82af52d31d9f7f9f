/* An agent in C for a seat with rule = "external". It follows docs/protocol.md. */

#include <cjson/cJSON.h>
#include <stdbool.h>

#define MAX_BANDS 1024
#define NONE (-1)

#define GET cJSON_GetObjectItemCaseSensitive
#define NUMBER(object, key) cJSON_GetNumberValue(GET(object, key))
#define TEXT(object, key) (cJSON_IsString(GET(object, key)) ? GET(object, key)->valuestring : "")

/* What the rule may know. */
struct view {
    int user, bands;
    bool talks;
    double quality[MAX_BANDS];
    int neighbours;
    int *neighbour_band; /* the band last heard from each neighbour, or NONE */
};

/* rule.c: how the user learns */
int first_band(const struct view *view);
int next_band(const struct view *view, int round, int band, double throughput);

/* play.c: the rounds */
void take_seat(const cJSON *seat);
void hear_go(const cJSON *go);
void hear_outcome(const cJSON *outcome);
void hear_announcement(int sender, const cJSON *announcement);

/* main.c: the broker. The topic is bandshare/<run>/<kind>/<user>. */
void publish(const char *kind, const char *payload, int qos);
