#include "harness/commands/cli.h"

#include "harness/base/escape.h"
#include "harness/commands/manual.h"

#include <gsl/gsl_errno.h>
#include <locale.h>
#include <stdio.h>

G_GNUC_PRINTF(2, 0) static void write_line(FILE *stream, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new(NULL);
    escape_terminal(line, text);
    fprintf(stream, "%s\n", line->str);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout); /* keeps the order when both streams go to one file */
    write_line(stderr, format, arguments);
    va_end(arguments);
}

void cli_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, format, arguments);
    va_end(arguments);
}

void cli_print_json(const cJSON *json)
{
    g_autofree char *text = json_print(json, true);
    puts(text);
}

/* An option as GOption fills it in. Values arrive as text, so they read as they do in YAML. */
typedef struct {
    char *name;
    char **values;
    gboolean is_on;
} Given;

static void given_clear(void *data)
{
    Given *given = data;
    g_free(given->name);
    g_strfreev(given->values);
}

static void add_option(GOptionContext *context, const Field *field, Given *given)
{
    bool is_switch = !manual_placeholder(field);
    given->name = manual_option_name(field);
    GOptionEntry entries[] = {
        {.long_name = given->name,
         .arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
         .arg_data = is_switch ? (void *)&given->is_on : (void *)&given->values,
         .description = field->help,
         .arg_description = manual_placeholder(field)},
        G_OPTION_ENTRY_NULL};
    g_option_context_add_main_entries(context, entries, NULL);
}

static void add_former_names(GOptionContext *context, const Field *options, GArray *given)
{
    for (const Field *field = options; field->name; field++) {
        bool is_free = field->option;
        for (const Field *other = options; other->name; other++)
            is_free &= other == field || !g_str_equal(other->name, field->name);
        GOptionEntry entries[] = {
            {.long_name = field->name,
             .flags = G_OPTION_FLAG_HIDDEN,
             .arg = G_OPTION_ARG_FILENAME_ARRAY,
             .arg_data = &g_array_index(given, Given, field - options).values},
            G_OPTION_ENTRY_NULL};
        if (is_free)
            g_option_context_add_main_entries(context, entries, NULL);
    }
}

static bool take_option(const Field *field, const Given *given, void *options,
                        GStringChunk *strings, GError **error)
{
    if (given->is_on)
        FIELD_AT(Flag, field, options) = FLAG_YES;
    if (given->values && given->values[1] && field->type != FIELD_LIST)
        return fail(error, ERROR_USAGE, "--%s is given twice", given->name);
    for (char **value = given->values; value && *value; value++) {
        g_autoptr(GError) cause = NULL;
        if (!field_parse(field, options, *value, MARK_TYPED, strings, &cause))
            return fail(error, ERROR_USAGE, "--%s: %s", given->name, cause->message);
        if (!field_is_known(field, options))
            return fail(error, ERROR_USAGE, "--%s is empty", given->name);
    }
    return true;
}

/* Leaves the command's name and the plain arguments in *arguments. */
static bool parse_options(const Command *command, char ***arguments, void *options,
                          GStringChunk *strings, GError **error)
{
    g_autofree char *usage = g_strdup_printf("tokcal %s", command->name);
    g_autofree char *example = g_strdup_printf("Example:\n  %s\n", command->example);
    g_set_prgname(usage);

    guint count = 0;
    while (command->options[count].name)
        count++;
    g_autoptr(GArray) given = g_array_new(FALSE, TRUE, sizeof(Given));
    g_array_set_clear_func(g_array_set_size(given, count), given_clear);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, example);
    for (guint i = 0; i < count; i++)
        add_option(context, &command->options[i], &g_array_index(given, Given, i));

    add_former_names(context, command->options, given);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, arguments, &cause))
        return fail(error, ERROR_USAGE, "%s", cause->message);
    for (guint i = 0; i < count; i++)
        if (!take_option(&command->options[i], &g_array_index(given, Given, i), options, strings,
                         error))
            return false;
    return true;
}

static bool run_with(const Command *command, void *options, char **arguments, GError **error)
{
    arguments += *arguments && g_str_equal(*arguments, "--");
    int count = (int)g_strv_length(arguments);
    if (count < command->min_arguments)
        return fail(error, ERROR_USAGE, "missing %s", command->arguments);
    if (command->max_arguments >= 0 && count > command->max_arguments)
        return fail(error, ERROR_USAGE, "unexpected argument \"%s\"",
                    arguments[command->max_arguments]);
    return command->run(options, arguments, error);
}

static int dispatch(const Command *command, char **argv)
{
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    g_autofree void *options = g_malloc0(command->options_size);
    g_autoptr(GError) error = NULL;
    fields_init(command->options, options);
    bool succeeded = parse_options(command, &arguments, options, strings, &error) &&
                     run_with(command, options, arguments + 1, &error);
    fields_clear(command->options, options);
    if (succeeded && (fflush(stdout) != 0 || ferror(stdout)))
        succeeded = fail_errno(&error, "standard output", "write");
    if (succeeded)
        return 0;
    cli_note("tokcal %s: %s", command->name, error->message);
    if (error->domain == CLI_EXIT)
        return error->code;
    if (g_error_matches(error, TOKCAL_ERROR, ERROR_USAGE)) {
        cli_note("See \"tokcal %s --help\".", command->name);
        return 2;
    }
    return g_error_matches(error, TOKCAL_ERROR, ERROR_INTERRUPTED) ? 130 : 1;
}

static void print_commands(FILE *stream, const Command *const *commands)
{
    fputs("tokcal says whether a language model runs on your machine, and how fast.\n"
          "It measures real engines, fits a speed model to the results and publishes it.\n\n"
          "Usage: tokcal COMMAND [OPTION...]\n\n",
          stream);
    for (; *commands; commands++)
        fprintf(stream, "  %-10s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n\"tokcal COMMAND --help\" lists a command's options.\n"
          "\"tokcal --generate man|bash|zsh|fish\" prints the manual page or a shell's "
          "completions.\n\n"
          "Examples:\n  tokcal predict qwen3:8b --device \"RTX 3060\"\n  tokcal calibrate\n",
          stream);
}

static int generate(const Command *const *commands, const char *format)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (manual_write(format ? format : "", commands, out, &error))
        return fputs(out->str, stdout) < 0 || fflush(stdout) != 0;
    cli_note("tokcal --generate: %s", error->message);
    return 2;
}

int cli_main(const Command *const *commands, int argc, char **argv)
{
    setlocale(LC_CTYPE, "");     /* LC_NUMERIC stays "C": files always have decimal points */
    gsl_set_error_handler_off(); /* the default aborts */
    if (argc < 2) {
        print_commands(stderr, commands);
        return 2;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("tokcal " TOKCAL_VERSION);
        return 0;
    }
    if (g_str_equal(argv[1], "--generate"))
        return generate(commands, argv[2]);
    if (g_str_equal(argv[1], "help") && argv[2])
        return cli_main(commands, 3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_commands(stdout, commands);
        return 0;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *commands; commands++) {
        if (g_str_equal((*commands)->name, argv[1]))
            return dispatch(*commands, argv + 1);
        g_ptr_array_add(names, (char *)(*commands)->name);
    }
    g_ptr_array_add(names, NULL);
    g_autoptr(GError) error = NULL;
    error_set_unknown(&error, "command", argv[1], (const char *const *)names->pdata);
    cli_note("tokcal: %s", error->message);
    return 2;
}
