#include "harness/catalogue/device_choice.h"
#include "harness/names/device_words.h"

#include <string.h>

/* A test goes on, so that it lists all its faults. */
#define FAULT(...) (g_test_message(__VA_ARGS__), g_test_fail())

static DeviceCatalogue *catalogue;

/* "2x rtx-3090 24; RAM 64 at 51.2", or "!" and the cause. */
static char *describe(const char *name)
{
    DeviceChoice choice;
    if (!device_choose(catalogue, name, NAN, &choice, NULL))
        return g_strconcat("!", remark_english(&choice.remarks.refusal), NULL);
    GString *text = g_string_new(NULL);
    if (choice.count > 1 && !choice.cards)
        g_string_printf(text, "%gx ", choice.count);
    g_string_append(text, choice.id ? choice.id : "cpu");
    for (int i = 0; i < (choice.cards ? choice.count : 1) && known(choice.device.memory_gb); i++)
        g_string_append_printf(text, " %g",
                               (choice.cards ? choice.cards[i] : choice.device).memory_gb);
    if (!choice.listed || device_is_processor(&choice.device) ||
        choice.listed->bandwidth_gbs != choice.device.bandwidth_gbs)
        g_string_append_printf(text, " at %g", choice.device.bandwidth_gbs);
    if (known(choice.host.memory_gb))
        g_string_append_printf(text, "; RAM %g", choice.host.memory_gb);
    if (known(choice.host.bandwidth_gbs))
        g_string_append_printf(text, "; %g GB/s", choice.host.bandwidth_gbs);
    if (known(choice.host.compute_units))
        g_string_append_printf(text, "; %g cores", choice.host.compute_units);
    return g_string_free(text, FALSE);
}

static void names_have_their_meanings(void)
{
    g_autofree char *table = NULL;
    g_assert_true(g_file_get_contents("tests/fixtures/device-names.txt", &table, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), >, 100);
    for (char **line = lines; *line; line++) {
        if (!**line || **line == '#')
            continue;
        g_auto(GStrv) sides = g_strsplit(*line, " => ", 2);
        g_autofree char *meaning = describe(sides[0]);
        if (*sides[1] == '!' ? *meaning != '!' || !strstr(meaning, sides[1] + 1)
                             : !g_str_equal(meaning, sides[1]))
            FAULT("%s => %s", sides[0], meaning);
    }
}

static const Device *draw_device(GRand *random)
{
    const GPtrArray *devices = device_list(catalogue);
    return devices->pdata[g_rand_int_range(random, 0, (int)devices->len)];
}

static void each_id_and_each_name_finds_its_row(void)
{
    const GPtrArray *devices = device_list(catalogue);
    for (guint i = 0; i < devices->len; i++) {
        const Device *device = devices->pdata[i];
        DeviceChoice choice;
        g_assert_true(device_choose(catalogue, device->id, NAN, &choice, NULL));
        g_assert_true(device_stands_for_variants(device) ? text_starts(choice.id, device->id)
                                                         : choice.listed == device);
        /* A name without a size or cores may find another size of the same chip. */
        if (!device_choose(catalogue, device->name, NAN, &choice, NULL) || !choice.listed ||
            !(choice.listed == device || text_starts(choice.id, device->id) ||
              text_starts(device->id, choice.id)))
            FAULT("%s does not find %s", device->name, device->id);
    }
}

/* Wherever it stands in a rig's name, a word that means nothing is refused, and one that means
 * something is refused or shows in the answer. */
static void every_word_is_used_or_refused(void)
{
    static const char *const strangers[] = {"banana", "qz", "777777", "v9z",
                                            "never",  "or", "笔记本", "12345x"};
    static const char *const meaningful[] = {"+ 3x P40", "+ 88GB RAM", "DDR3-1066", "+ Xeon 6132"};
    static const char *const tails[] = {"", "", " + RTX 3090", " with 64GB RAM", ", DDR5-6000"};
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    int answered = 0;
    for (int i = 0; i < 600; i++) {
        const Device *device = draw_device(random);
        g_autofree char *name =
            g_strconcat(i % 3 ? device->name : device->id,
                        tails[g_rand_int_range(random, 0, COUNT_OF(tails))], NULL);
        g_autofree char *plain = describe(name);
        if (*plain == '!')
            continue;
        answered++;
        size_t place = (size_t)g_rand_int_range(random, 0, (int)strlen(name));
        place = i % 5 ? place + strcspn(name + place, " ") : 0;
        g_autofree char *with_stranger = g_strdup_printf(
            "%.*s %s %s", (int)place, name,
            strangers[g_rand_int_range(random, 0, COUNT_OF(strangers))], name + place);
        g_autofree char *refusal = describe(with_stranger);
        if (*refusal != '!')
            FAULT("%s => %s", with_stranger, refusal);
        g_autofree char *longer = g_strjoin(" ", name, meaningful[i % COUNT_OF(meaningful)], NULL);
        g_autofree char *other = describe(longer);
        if (g_str_equal(other, plain))
            FAULT("%s => %s", longer, other);
    }
    g_assert_cmpint(answered, >, 400);
}

static void any_words_get_an_answer_or_a_refusal(void)
{
    g_auto(GStrv) words =
        g_strsplit("+ + , / ( ) [ with x 2x 0 0GB 1TB 2x32GB 64GB 24GB VRAM RAM DDR5 "
                   "DDR9 6000MHz 8 channels 3090 rtx-3060 P40 7950X EPYC M4 Max Spark CPU laptop "
                   "780M \" 300x 1e9 -",
                   " ", -1);
    g_autoptr(GRand) random = g_rand_new_with_seed(18);
    for (int i = 0; i < 1500; i++) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, i % 50 ? 7 : 150); left > 0; left--)
            g_string_append_printf(name, "%s ",
                                   words[g_rand_int_range(random, 0, (int)g_strv_length(words))]);
        DeviceChoice choice;
        if (!device_choose(catalogue, name->str, NAN, &choice, NULL))
            g_assert_cmpstr(remark_english(&choice.remarks.refusal), !=, "");
        else if (!(choice.count >= 1) || choice.device.memory_gb <= 0 ||
                 choice.host.memory_gb <= 0 || choice.device.bandwidth_gbs <= 0 ||
                 !choice.device.kind)
            FAULT("%s", name->str);
    }
}

static void a_chip_lies_between_its_variants(void)
{
    const GPtrArray *devices = device_list(catalogue);
    int chips = 0;
    for (guint i = 0; i < devices->len; i++) {
        const Device *chip = devices->pdata[i];
        for (const Field *field = device_fields; device_stands_for_variants(chip) && field->name;
             field++) {
            double least = NAN, most = NAN;
            for (guint j = 0; field->type == FIELD_NUMBER && j < devices->len; j++) {
                const Device *other = devices->pdata[j];
                if (!text_starts(other->id, chip->id) || strlen(other->id) < strlen(chip->id) + 2 ||
                    !g_ascii_isdigit(other->id[strlen(chip->id) + 1]))
                    continue;
                least = fmin(least, FIELD_AT(double, field, other));
                most = fmax(most, FIELD_AT(double, field, other));
            }
            if (known(least) &&
                !(FIELD_AT(double, field, chip) >= least && FIELD_AT(double, field, chip) <= most))
                FAULT("%s: %s", chip->id, field->name);
        }
        chips += device_stands_for_variants(chip);
    }
    g_assert_cmpint(chips, >, 15);
}

static void a_processors_bandwidth_is_that_of_its_ram(void)
{
    const GPtrArray *devices = device_list(catalogue);
    int processors = 0;
    for (guint i = 0; i < devices->len; i++) {
        const Device *device = devices->pdata[i];
        Ram ram = device_own_name(device).ram;
        if (!device_is_processor(device) || !known(ram.channels + device->compute_units))
            continue;
        g_assert_cmpfloat_with_epsilon(device->bandwidth_gbs, ram.channels * 8 * ram.rate / 1000,
                                       0.1);
        g_assert_false(device->efficiency_cores > device->compute_units);
        processors++;
    }
    g_assert_cmpint(processors, >, 400);
}

static void what_depends_on_a_size_follows_it(void)
{
    Device card = *device_by_id(catalogue, "l4", NULL);
    Device chip = *device_by_id(catalogue, "strix-halo", NULL);
    device_set_memory(&card, 48);
    device_set_memory(&chip, NAN);
    g_assert_true(card.visible_gb == 45 && chip.visible_gb == 120 && chip.gpu_share_gb == 96);
    device_set_memory(&chip, 64);
    g_assert_true(chip.visible_gb == 56 && !known(chip.gpu_share_gb));
    device_set_memory(&chip, 8);
    g_assert_false(known(chip.visible_gb));
}

static void the_lists_of_sizes_name_cards(void)
{
    g_auto(GStrv) sizes = g_strsplit(OTHER_SIZES MODIFIED_SIZES, " ", -1);
    for (char **size = sizes; *size; size++)
        g_assert_true(!**size || device_by_id(catalogue, g_strdelimit(*size, ":", '\0'), NULL));
}

#define ADD(test) g_test_add_func("/" #test, test)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    catalogue = device_catalogue_load(NULL, NULL);
    ADD(names_have_their_meanings);
    ADD(each_id_and_each_name_finds_its_row);
    ADD(every_word_is_used_or_refused);
    ADD(any_words_get_an_answer_or_a_refusal);
    ADD(a_chip_lies_between_its_variants);
    ADD(a_processors_bandwidth_is_that_of_its_ram);
    ADD(what_depends_on_a_size_follows_it);
    ADD(the_lists_of_sizes_name_cards);
    int status = g_test_run();
    device_catalogue_free(catalogue);
    return status;
}
