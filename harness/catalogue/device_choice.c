#include "harness/catalogue/device_choice.h"

#include "harness/catalogue/device_match.h"

#include <string.h>

enum { LONGEST_NAME = 512, MOST_CARDS = 256 };

#define PROCESSORS " ryzen core i xeon epyc threadripper "
#define SERVER_PROCESSORS " xeon epyc threadripper "

static void add_note(DeviceChoice *choice, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_note(DeviceChoice *choice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *all = choice->note ? g_strjoin(" ", choice->note, text, NULL) : NULL;
    choice->note = g_intern_string(all ? all : text);
}

static bool has_word_in(const DeviceName *name, const char *list)
{
    for (size_t i = 0; i < name->words.count; i++)
        if (device_word_is_in(name->words.at[i], list))
            return true;
    return false;
}

static char *join_ids(const GPtrArray *devices, const Device *but)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < devices->len; i++) {
        const Device *device = devices->pdata[i];
        if (device != but)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", device->id);
        if (device != but && device_has_own_memory(device) && !g_str_has_suffix(device->id, "gb"))
            g_string_append_printf(list, " (%g GB)", device->memory_gb);
    }
    return g_string_free(list, FALSE);
}

typedef bool Test(const Device *device, double figure);

/* Keeps those that pass, if any does. */
static bool narrow(GPtrArray *devices, Test *passes, double figure)
{
    guint passing = 0;
    for (guint i = 0; i < devices->len; i++)
        if (passes(devices->pdata[i], figure))
            devices->pdata[passing++] = devices->pdata[i];
    if (passing)
        g_ptr_array_set_size(devices, (int)passing);
    return passing;
}

static bool is_processor(const Device *device, double wanted)
{
    return text_is(device->kind, "cpu") == (wanted != 0);
}

static bool has_cores(const Device *device, double cores)
{
    return device->compute_units == cores;
}

static bool is_variant(const Device *device, double unused G_GNUC_UNUSED)
{
    return device->name && known(device_name_read(device->name).cores);
}

static bool is_sold_with(const Device *device, double memory_gb)
{
    g_auto(GStrv) sizes = g_strsplit(device->memory_options ? device->memory_options : "", " ", -1);
    for (char **size = sizes; *size; size++)
        if (g_ascii_strtod(*size, NULL) == memory_gb)
            return true;
    return device_has_own_memory(device)
               ? device_has_memory(device, memory_gb)
               : device->memory_gb == memory_gb || !known(device->memory_gb);
}

static bool has_rate(const Device *device, double rate)
{
    return device->name && fabs(device_name_read(device->name).ram_rate / rate - 1) < 0.005;
}

/* Of Apple's variants, the slowest memory and then the whole chip. Of a card's sizes, the one that
 * came first, and then the smaller. */
static int compare_choices(const void *first, const void *second)
{
    const Device *a = *(const Device *const *)first;
    const Device *b = *(const Device *const *)second;
    bool is_apple = text_is(a->kind, "apple");
    double gaps[] = {is_apple ? a->bandwidth_gbs - b->bandwidth_gbs : a->year - b->year,
                     is_apple ? b->compute_units - a->compute_units : a->memory_gb - b->memory_gb};
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        if (gaps[i] < 0 || gaps[i] > 0)
            return gaps[i] < 0 ? -1 : 1;
    return strcmp(a->id, b->id);
}

static bool same_words(const Device *a, const Device *b)
{
    DeviceWords first = device_name_read(a->name ? a->name : a->id).words;
    DeviceWords second = device_name_read(b->name ? b->name : b->id).words;
    for (size_t i = 0; i < first.count; i++)
        if (!device_words_have(&second, first.at[i]))
            return false;
    return first.count == second.count;
}

/* Sizes of one card, cores of one chip, and twins in speed can be chosen among; others cannot. */
static bool are_alike(const GPtrArray *devices)
{
    const Device *first = devices->pdata[0];
    for (guint i = 1; i < devices->len; i++) {
        const Device *other = devices->pdata[i];
        bool are_twins = fabs(other->bandwidth_gbs / first->bandwidth_gbs - 1) < 0.01 &&
                         !g_strcmp0(other->architecture, first->architecture);
        if (!are_twins && (text_is(first->kind, "cpu") || !same_words(first, other)))
            return false;
    }
    return true;
}

static bool narrow_apple(GPtrArray *devices, const DeviceName *name, double memory_gb,
                         GError **error)
{
    const Device *whole = devices->pdata[0];
    narrow(devices, is_variant, NAN);
    g_autofree char *variants = join_ids(devices, NULL);
    if (known(name->cores) && !narrow(devices, has_cores, name->cores))
        return fail(error, ERROR_INPUT, "no such chip has %g GPU cores; there are %s", name->cores,
                    variants);
    if (known(memory_gb) && !narrow(devices, is_sold_with, memory_gb) &&
        known(fmin(name->memory_gb, name->ram_gb))) {
        const Device *sold = devices->len == 1 ? devices->pdata[0] : whole;
        g_autofree char *least = g_strdup_printf("%g", sold->memory_gb);
        return fail(error, ERROR_INPUT,
                    "%s is not sold with %g GB, but with %s; --memory sets any size", sold->name,
                    memory_gb, sold->memory_options ? sold->memory_options : least);
    }
    return true;
}

static bool pick(GPtrArray *devices, const DeviceName *name, double memory_gb, DeviceChoice *choice,
                 GError **error)
{
    narrow(devices, is_processor, name->says_cpu);
    const Device *any = devices->pdata[0];
    if (!device_has_own_memory(any))
        memory_gb = known_or(name->ram_gb, memory_gb);
    memory_gb = known_or(name->memory_gb, memory_gb);
    if (text_is(any->kind, "apple") && !narrow_apple(devices, name, memory_gb, error))
        return false;
    if (known(name->cores) && !text_is(any->kind, "apple") && !text_is(any->kind, "unified") &&
        known(any->compute_units) && !narrow(devices, has_cores, name->cores))
        return fail(error, ERROR_INPUT, "%s does not have %g cores", any->id, name->cores);
    narrow(devices, has_rate, name->ram_rate);
    if (known(memory_gb) && !text_is(any->kind, "cpu"))
        narrow(devices, is_sold_with, memory_gb);
    g_ptr_array_sort(devices, compare_choices);
    choice->listed = devices->pdata[0];
    bool is_settled = are_alike(devices) || (text_is(any->kind, "cpu") && known(name->ram_rate));
    g_autofree char *others = join_ids(devices, is_settled ? choice->listed : NULL);
    if (!is_settled)
        return fail(error, ERROR_INPUT, "these differ in speed; say which: %s", others);
    if (*others && !text_is(any->kind, "cpu"))
        add_note(choice, "This is the %s; there is also %s.", choice->listed->name, others);
    return true;
}

/* A channel is 8 bytes wide. NAN if the name has no rate. */
static bool ram_bandwidth(const DeviceName *name, const Device *listed, DeviceChoice *choice,
                          double *gbs, GError **error)
{
    DeviceName own = device_name_read(listed && listed->name ? listed->name : "");
    double rate = known_or(name->ram_rate, known(name->ram_channels) ? own.ram_rate : NAN);
    double channels = known_or(name->ram_channels, own.ram_channels);
    if (!known(rate) && known(name->ram_channels))
        return fail(error, ERROR_INPUT, "channels need the RAM's speed too, such as DDR5-6000");
    if (rate > 20000 || channels > 64)
        return fail(error, ERROR_INPUT, "no RAM has %g channels at %g MT/s", known_or(channels, 2),
                    rate);
    if (known(rate) && !known(channels) && has_word_in(name, SERVER_PROCESSORS))
        return fail(error, ERROR_INPUT,
                    "say how many channels of RAM it has, such as \"8 channels\"");
    /* A chip with a GPU's bus has more than two. */
    if (!known(channels) && listed && !device_has_own_memory(listed) && listed->bandwidth_gbs > 200)
        rate = NAN;
    else if (known(rate) && !known(channels))
        add_note(choice, "Its RAM is taken to have two channels.");
    *gbs = known_or(channels, 2) * 8 * rate / 1000;
    if (!known(rate) && *name->ram_type &&
        !(listed && listed->bandwidth_gbs > 200 && !device_has_own_memory(listed)))
        add_note(choice, "The RAM's type does not tell its speed; a name such as DDR5-6000 does.");
    return true;
}

static bool take_figures(const DeviceName *name, DeviceChoice *choice, GError **error)
{
    Device *device = &choice->device;
    bool is_card = device_has_own_memory(device);
    double memory_gb = is_card ? name->memory_gb : known_or(name->ram_gb, name->memory_gb);
    double gbs = NAN;
    if (!ram_bandwidth(name, choice->listed, choice, &gbs, error))
        return false;
    if (choice->count < 1 || choice->count > MOST_CARDS || choice->count != floor(choice->count) ||
        (choice->count > 1 && !is_card))
        return fail(error, ERROR_INPUT, "only cards can be counted, from 1 to %d", MOST_CARDS);
    if (memory_gb < 0.5 || memory_gb > 1e5 ||
        (!is_card && fabs(name->ram_gb - name->memory_gb) > 0))
        return fail(error, ERROR_INPUT, "it needs one size of memory, from 0.5 to 100,000 GB");
    if (name->says_cpu && is_card)
        return fail(error, ERROR_INPUT, "%s is no processor", device->id);
    choice->on_processor = name->says_cpu;
    if (is_card) {
        choice->host.memory_gb = name->ram_gb;
        choice->host.bandwidth_gbs = gbs;
    } else if (known(gbs) && !(fabs(gbs / device->bandwidth_gbs - 1) < 0.002)) {
        device->bandwidth_gbs = gbs;
    }
    /* "2x RTX 3090 48GB" gives their sum. */
    if (!known(memory_gb) || (is_card ? device_has_memory(device, memory_gb) ||
                                            device_has_memory(device, memory_gb / choice->count)
                                      : memory_gb == device->memory_gb))
        return true;
    if (is_card)
        add_note(choice, "The %s is listed with %g GB; this one has %g.", device->name,
                 device->memory_gb, memory_gb);
    device_set_memory(device, memory_gb);
    return true;
}

static bool take_ram_alone(const DeviceCatalogue *catalogue, const DeviceName *name,
                           DeviceChoice *choice, GError **error)
{
    if (!known(name->ram_rate))
        return fail(error, ERROR_INPUT,
                    "a processor that is not in the catalogue is known by its RAM; add it, as in "
                    "\"DDR5-6000 64GB\" or \"DDR4-3200, 8 channels\"");
    g_autofree char *id = g_strdup_printf("cpu-%s-%g", name->ram_type, name->ram_rate);
    g_autofree char *type = g_ascii_strup(*name->ram_type ? name->ram_type : "RAM", -1);
    g_autofree char *label = g_strdup_printf("A processor with %g channels of %s-%g",
                                             known_or(name->ram_channels, 2), type, name->ram_rate);
    choice->listed = known_or(name->ram_channels, has_word_in(name, SERVER_PROCESSORS) ? 0 : 2) == 2
                         ? device_by_id(catalogue, id, NULL)
                         : NULL;
    fields_init(device_fields, &choice->device);
    choice->device.kind = "cpu";
    choice->device.name = g_intern_string(label);
    if (choice->listed)
        choice->device = *choice->listed;
    choice->device.compute_units = name->cores;
    if (name->words.count)
        add_note(choice, "The processor is not in the catalogue, so only its RAM counts.");
    return take_figures(name, choice, error);
}

/* Names the words that keep the rest from being a device, or else the nearest ids. */
static bool refuse(const DeviceCatalogue *catalogue, const char *text, const DeviceName *name,
                   GError **error)
{
    for (size_t i = name->words.count; error && name->words.count > 2 && i-- > 0;) {
        DeviceName without = *name;
        if (g_ascii_isdigit(*name->words.at[i]) || strlen(name->words.at[i]) < 2)
            continue;
        device_words_replace(&without.words, name->words.at[i], "");
        g_autoptr(GPtrArray) near = device_match(catalogue, &without, true);
        g_autofree char *ids = join_ids(near, NULL);
        if (near->len)
            return fail(error, ERROR_INPUT, "unknown device \"%s\"; without \"%s\" it would be %s",
                        text, name->words.at[i], ids);
    }
    device_by_id(catalogue, text, error);
    return false;
}

static bool looks_like_card(const DeviceName *name)
{
    return has_word_in(name, " rtx gtx rx geforce radeon arc nvidia tesla quadro ti xt xtx ? ");
}

/* An "RTX 3060 6GB" is the laptop's, as no desktop card of that name has its size. */
static GPtrArray *match_with_size(const DeviceCatalogue *catalogue, const DeviceName *name)
{
    g_autoptr(GPtrArray) devices = device_match(catalogue, name, true);
    bool is_sold = !known(name->memory_gb) || name->count > 1 || !devices->len ||
                   name->words.count == DEVICE_MAX_WORDS;
    for (guint i = 0; i < devices->len; i++)
        is_sold |= !device_has_own_memory(devices->pdata[i]) ||
                   is_sold_with(devices->pdata[i], name->memory_gb);
    if (is_sold)
        return g_steal_pointer(&devices);
    DeviceName laptop = *name;
    g_strlcpy(laptop.words.at[laptop.words.count++], "laptop", DEVICE_WORD_SIZE);
    g_autoptr(GPtrArray) laptops = device_match(catalogue, &laptop, true);
    return g_ptr_array_ref(narrow(laptops, is_sold_with, name->memory_gb) ? laptops : devices);
}

static bool choose_one(const DeviceCatalogue *catalogue, const char *text, double memory_gb,
                       DeviceChoice *choice, GError **error)
{
    *choice = (DeviceChoice){.count = 1};
    fields_init(device_fields, &choice->host);
    choice->host.kind = "cpu";
    if (strlen(text) > LONGEST_NAME)
        return fail(error, ERROR_INPUT, "a device's name is longer than the limit of %d",
                    LONGEST_NAME);
    DeviceName name = device_read_without_driver(text);
    /* An id is an id still after a count, and before " + 64GB RAM". */
    const char *rest = text + strspn(text, G_CSET_DIGITS " ");
    rest = name.count > 0 && ascii_lower(*rest) == 'x' ? rest + 1 + strspn(rest + 1, " ") : text;
    const char *tail = rest + strcspn(rest, " ");
    g_autofree char *id = g_strndup(rest, (size_t)(tail - rest));
    DeviceName extras = device_name_read(tail);
    const Device *exact = device_by_id(catalogue, id, NULL);
    if (exact && *tail &&
        (!device_has_own_memory(exact) || !g_str_has_prefix(tail, " +") || extras.words.count ||
         known(extras.memory_gb) || known(extras.count) || extras.is_garbled))
        exact = NULL;
    if (exact && text_is(exact->kind, "apple") && !is_variant(exact, NAN) && exact->name)
        name = device_name_read(exact->name); /* a chip without its cores stands for its variants */
    else if (exact)
        choice->listed = exact;
    choice->count = exact && rest == text ? 1 : known_or(name.count, 1);
    g_autoptr(GPtrArray) devices = match_with_size(catalogue, &name);
    if (choice->listed) {
        g_autofree char *others = join_ids(devices, exact);
        if (device_has_own_memory(exact) && !known(name.memory_gb) && *others && are_alike(devices))
            add_note(choice, "This is the %s; there is also %s.", exact->name, others);
        name = extras;
    } else if (!devices->len) {
        bool is_processor =
            !name.is_garbled && !looks_like_card(&name) &&
            (name.words.count ? has_word_in(&name, PROCESSORS)
                              : name.says_cpu || *name.ram_type || known(name.ram_rate));
        if (!is_processor)
            return refuse(catalogue, text, &name, error);
        return take_ram_alone(catalogue, &name, choice, error) ||
               fail_at(error, "device \"%s\": ", text);
    } else if (!pick(devices, &name, memory_gb, choice, error)) {
        return fail_at(error, "device \"%s\": ", text);
    }
    choice->device = *choice->listed;
    return take_figures(&name, choice, error) || fail_at(error, "device \"%s\": ", text);
}

static bool add_part(DeviceChoice *choice, GArray *cards, const DeviceChoice *part)
{
    bool is_card = device_has_own_memory(&part->device);
    const Device *host = is_card ? &part->host : &part->device;
    for (int i = 0; is_card && i < part->count; i++)
        g_array_append_val(cards, part->device);
    if (is_card && !choice->listed)
        choice->listed = part->listed;
    double ram_gb = choice->host.memory_gb;
    fields_overlay(device_fields, &choice->host, host);
    if (!is_card && part->listed && part->listed->memory_gb == host->memory_gb)
        choice->host.memory_gb = ram_gb;
    if (part->note)
        add_note(choice, "%s", part->note);
    return is_card || text_is(host->kind, "cpu");
}

static bool choose_rig(const DeviceCatalogue *catalogue, const char *text, DeviceChoice *choice)
{
    static GHashTable *kept;
    g_auto(GStrv) parts = g_regex_split_simple(
        "\\+(?= *(?:\\d{3}|\\d+ ?x ?\\D|\\d+ ?x ?\\d{3}|[a-z]))(?! *(?:ddr|\\d+ ?gb))", text,
        G_REGEX_CASELESS | G_REGEX_RAW, 0);
    g_autoptr(GArray) cards = g_array_new(false, false, sizeof(Device));
    *choice = (DeviceChoice){0};
    fields_init(device_fields, &choice->host);
    for (char **at = parts; *at; at++) {
        DeviceChoice part;
        if (!parts[1] || !choose_one(catalogue, g_strstrip(*at), NAN, &part, NULL) ||
            !add_part(choice, cards, &part))
            return false;
    }
    if (!cards->len)
        return false;
    choice->device = g_array_index(cards, Device, 0);
    choice->count = cards->len;
    g_autoptr(GString) id = g_string_new(NULL);
    bool are_like = true;
    for (guint i = 0; i < cards->len; i++) {
        const Device *card = &g_array_index(cards, Device, i);
        g_string_append_printf(id, "%s%s", i ? " + " : "", card->id);
        are_like &= card->id == choice->device.id && card->memory_gb == choice->device.memory_gb;
    }
    choice->id = are_like ? choice->device.id : g_intern_string(id->str);
    kept = kept ? kept : g_hash_table_new(NULL, NULL);
    if (!are_like)
        g_hash_table_add(kept, (void *)(choice->cards = g_array_steal(cards, NULL)));
    return true;
}

bool device_choose(const DeviceCatalogue *catalogue, const char *text, double memory_gb,
                   DeviceChoice *choice, GError **error)
{
    if (choose_rig(catalogue, text, choice))
        return true;
    bool is_chosen = choose_one(catalogue, text, memory_gb, choice, error);
    choice->id = choice->device.id;
    return is_chosen;
}

const Device *device_find(const DeviceCatalogue *catalogue, const char *text, GError **error)
{
    const Device *exact = strchr(text, ' ') ? NULL : device_by_id(catalogue, text, NULL);
    DeviceChoice choice;
    if (exact || !device_choose(catalogue, text, NAN, &choice, error))
        return exact;
    const Device *listed = choice.listed;
    if (listed && choice.count == 1 && (!choice.on_processor || text_is(listed->kind, "cpu")) &&
        !(fabs(listed->bandwidth_gbs - choice.device.bandwidth_gbs) > 0) &&
        (!device_has_own_memory(listed) || listed->memory_gb == choice.device.memory_gb))
        return listed;
    g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                "device \"%s\": one device of the catalogue is needed here, as it is listed", text);
    return NULL;
}
