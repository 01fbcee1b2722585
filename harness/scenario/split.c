#include "harness/scenario/split.h"

#include <stdio.h>

bool split_parse(const char *text, int cards, double split[ALLOCATION_MAX_GPUS])
{
    int count = settings_read_split(text, split, ALLOCATION_MAX_GPUS);
    /* llama-bench pads the list with zeros, and llama.cpp takes missing shares as such. */
    while (count > cards && !split[count - 1])
        count--;
    for (int i = count; i < cards; i++)
        split[i] = 0;
    return count && count <= cards;
}

const char *split_text(const double *split, int cards, char text[SPLIT_TEXT_SIZE])
{
    int used = 0;
    for (int i = 0; i < cards && used < SPLIT_TEXT_SIZE; i++)
        used += snprintf(text + used, SPLIT_TEXT_SIZE - used, "%s%g", i ? "," : "", split[i]);
    return text;
}

void split_by_memory(const Holdings *holdings, double split[ALLOCATION_MAX_GPUS])
{
    const double unit = 1e8; /* so that the numbers are short */
    double sum = 0;
    for (int i = 0; i < holdings->n_devices; i++)
        sum += split[i] = floor(holdings->devices[i].usable_bytes / unit);
    for (int i = 0; !(sum > 0) && i < holdings->n_devices; i++)
        split[i] = 1;
}

/* Fills the cards in order, each up to its room less what is to stay free. */
static bool fill(const Allocated *layers, int count, const double *room, int cards, double spare,
                 double *split)
{
    int layer = 0;
    for (int card = 0; card < cards; card++) {
        double left = room[card] - spare;
        for (split[card] = 0; layer < count && layers[layer].total <= left; split[card]++)
            left -= layers[layer++].total;
    }
    return layer == count;
}

void split_evenly(const AllocationRequest *request, const Allocation *present,
                  const Holdings *holdings, bool counts_rest, double split[ALLOCATION_MAX_GPUS])
{
    enum { HALVINGS = 24 };
    Allocated layers[ALLOCATION_MAX_LAYERS + 1];
    double room[ALLOCATION_MAX_GPUS] = {0};
    int cards = holdings->n_devices;
    int count = allocation_layers(request, layers);
    double possible = -1;
    double impossible = 0;
    for (int card = 0, layer = 0; card < cards; card++) {
        double rest = holdings_padded_need(holdings, card);
        for (int i = 0; i < present->gpu_layers[card]; i++, layer++) {
            layers[layer].total += holdings->more[GUESS_SIZE] * layers[layer].weights;
            rest -= layers[layer].total;
            possible -= layers[layer].total;
        }
        room[card] = holdings->devices[card].usable_bytes - (counts_rest ? rest : 0);
        impossible = fmax(impossible, room[card]);
    }
    possible += fmin(room[0], 0);
    for (int i = 0; i < HALVINGS; i++) {
        double spare = (possible + impossible) / 2;
        *(fill(layers, count, room, cards, spare, split) ? &possible : &impossible) = spare;
    }
    fill(layers, count, room, cards, possible, split);
    split[0] += !count; /* all zeros would mean llama.cpp's own split */
}
