/* The learning rule. Put your own here. */

#include "agent.h"

static int best(const double *worth, int bands) {
    int found = 0;
    for (int band = 1; band < bands; band++)
        if (worth[band] > worth[found]) found = band;
    return found;
}

int first_band(const struct view *view) { return view->user % view->bands; }

/* A silent user tries each band once, and then goes where it last did best. */
static int by_throughput(const struct view *view, int band, double throughput) {
    static double last[MAX_BANDS];
    static int tried;
    last[band] = throughput;
    return ++tried < view->bands ? (band + 1) % view->bands : best(last, view->bands);
}

/* A user who talks takes the best share beside its neighbours, in every other round so that not all move at once. */
static int by_announcements(const struct view *view, int round, int band) {
    int others[MAX_BANDS] = {0};
    double share[MAX_BANDS];
    if ((round + view->user) % 2) return band;
    for (int i = 0; i < view->neighbours; i++)
        if (view->neighbour_band[i] != NONE) others[view->neighbour_band[i]]++;
    for (int b = 0; b < view->bands; b++) share[b] = view->quality[b] / (1 + others[b]);
    return best(share, view->bands);
}

int next_band(const struct view *view, int round, int band, double throughput) {
    return view->talks ? by_announcements(view, round, band) : by_throughput(view, band, throughput);
}
