#include "fitter/import/rig.h"

#include "fitter/import/pattern.h"
#include "harness/record/cards.h"

#include <string.h>

static void take_device(Scenario *scenario, Device device)
{
    const char *id = device.id;
    fields_overlay(device_fields, &device, &scenario->device);
    device.id = id;
    scenario->device = device;
}

/* Unlike cards are a device of their own, so that their rates are no single card's. A bandwidth
 * that the row states can only be that of the cards which have none. */
static void take_cards(Observation *observation, const Device *named, size_t count)
{
    Scenario *scenario = &observation->scenario;
    g_autofree Device *cards = g_memdup2(named, count * sizeof *named);
    for (size_t i = 0; i < count; i++)
        cards[i].bandwidth_gbs = known_or(cards[i].bandwidth_gbs, scenario->device.bandwidth_gbs);
    scenario->device = cards[0];
    scenario->device.id = scenario->device.name = cards_id(cards, count);
    scenario->device.bandwidth_gbs = NAN;
    observation->cards = cards_spell(cards, count);
}

/* run and import write one id for each card, and make one up for a card that no catalogue has. */
static void take_ids(Observation *observation, const Catalogues *catalogues)
{
    g_auto(GStrv) ids = g_strsplit(observation->scenario.device.id, "+", CARDS_MOST + 1);
    size_t count = g_strv_length(ids);
    Device cards[CARDS_MOST];
    if (count < 2 || count > CARDS_MOST || (double)count != observation->scenario.settings.n_gpus)
        return;
    for (size_t i = 0; i < count; i++) {
        if (!*g_strstrip(ids[i]) || strchr(ids[i], ' '))
            return;
        const Device *listed = catalogues_device(catalogues, ids[i]);
        fields_init(device_fields, &cards[i]);
        cards[i].id = ids[i];
        if (listed)
            cards[i] = *listed;
    }
    take_cards(observation, cards, count);
}

/* The row's own columns win. */
static void take_host(Device *host, const Device *named)
{
    host->id = host->id ? host->id : named->id;
    host->compute_units = known_or(host->compute_units, named->compute_units);
    host->bandwidth_gbs = known_or(host->bandwidth_gbs, named->bandwidth_gbs);
}

static void take_rig(Observation *observation, const DeviceChoice *rig)
{
    Scenario *scenario = &observation->scenario;
    Device device = rig->device;
    device.memory_options = NULL; /* the name has chosen */
    if (rig->cards)
        take_cards(observation, rig->cards, (size_t)rig->count);
    else
        take_device(scenario, device);
    if (rig->count > 1)
        scenario->settings.n_gpus = known_or(scenario->settings.n_gpus, rig->count);
    take_host(&scenario->host, &rig->host);
    scenario->host.memory_gb = known_or(scenario->host.memory_gb, rig->host.memory_gb);
}

static void complete_device(Observation *observation, const Catalogues *catalogues)
{
    const char *name = observation->scenario.device.id;
    size_t count = 0;
    const Device *recorded = cards_read(observation->cards, &count);
    if (recorded) {
        take_cards(observation, recorded, count);
        return;
    }
    /* A single word that is no entry's is an id of the user's own, whatever it resembles. */
    const DeviceChoice *rig = strpbrk(name, " +") ? catalogues_rig(catalogues, name) : NULL;
    bool says_more = rig && (rig->count > 1 || rig->host.id ||
                             known(fmax(rig->host.memory_gb, rig->host.bandwidth_gbs)));
    if (!says_more && strchr(name, '+'))
        take_ids(observation, catalogues);
    const Device *listed =
        observation->cards || says_more ? NULL : catalogues_device(catalogues, name);
    if (listed)
        take_device(&observation->scenario, *listed);
    else if (rig && !observation->cards)
        take_rig(observation, rig);
}

void observation_complete_rig(Observation *observation, const Catalogues *catalogues)
{
    if (observation->scenario.device.id)
        complete_device(observation, catalogues);
    observation_settle_split(observation);
}

void observation_complete_host(Observation *observation, const Catalogues *catalogues)
{
    Scenario *scenario = &observation->scenario;
    const DeviceChoice *host = scenario->host.id && scenario->full_offload != FLAG_YES
                                   ? catalogues_rig(catalogues, scenario->host.id)
                                   : NULL;
    if (host && text_is(host->device.kind, "cpu"))
        take_host(&scenario->host, &host->device);
}

void observation_settle_split(Observation *observation)
{
    static Pattern among = PATTERN("tensor_split=", "^(.*?) ?\\btensor_split=([\\d./;]+)( .*|)$");
    Scenario *scenario = &observation->scenario;
    const char **split = &scenario->settings.tensor_split;
    g_auto(GStrv) parts = scenario->other_settings && !*split
                              ? pattern_match(&among, scenario->other_settings)
                              : NULL;
    if (parts) {
        g_autofree char *rest = g_strstrip(g_strconcat(parts[1], parts[3], NULL));
        scenario->other_settings = *rest ? g_intern_string(rest) : NULL;
        *split = setting_spell_split(parts[2], true);
    } else if (setting_spell_split(*split, false) || scenario->settings.n_gpus <= 1) {
        /* Zeros stay where n_gpus counts the cards that get nothing. */
        double shares[SPLIT_MOST_SHARES];
        int count = settings_read_split(*split, shares, SPLIT_MOST_SHARES);
        *split = setting_spell_split(*split, count != scenario->settings.n_gpus);
    }
}

const char *observation_rig_fault(const Observation *observation)
{
    const Scenario *scenario = &observation->scenario;
    size_t count = 0;
    if (cards_read(observation->cards, &count))
        return (double)count == scenario->settings.n_gpus
                   ? NULL
                   : "n_gpus is not the number of the cards that the device names";
    bool names_several =
        scenario->device.id && strchr(scenario->device.id, '+') && scenario->settings.n_gpus > 1;
    return observation->cards || names_several ? "ran on unlike cards that cannot be told apart"
                                               : NULL;
}
