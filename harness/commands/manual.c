#include "harness/commands/manual.h"

#include <string.h>

char *manual_option_name(const Field *option)
{
    return g_strdelimit(g_strdup(option->option ? option->option : option->name), "_", '-');
}

const char *manual_placeholder(const Field *option)
{
    if (option->placeholder || option->type == FIELD_FLAG)
        return option->placeholder;
    return option->type == FIELD_NUMBER ? "N" : "NAME";
}

static bool takes_folder(const Field *option)
{
    return !g_strcmp0(option->placeholder, "DIR");
}

/* Any free text may be a path: a protocol, a model and constants are each a name or a file. */
static bool takes_file(const Field *option)
{
    return (option->type == FIELD_TEXT || option->type == FIELD_LIST) && !option->choices;
}

static void append_choices(GString *out, const Field *option)
{
    g_autofree char *words = g_strjoinv(" ", (char **)option->choices);
    g_string_append(out, words);
}

static void append_escaped(GString *out, const char *text, const char *special)
{
    for (; *text; text++)
        g_string_append_c(strchr(special, *text) ? g_string_append_c(out, '\\') : out, *text);
}

/* A line of text. "\&" keeps one that starts with a dot from being a request. */
static void append_roff(GString *out, const char *before, const char *text)
{
    g_string_append(g_string_append(out, before), "\\&");
    append_escaped(out, text, "-\\");
    g_string_append_c(out, '\n');
}

static const char man_head[] =
    ".TH TOKCAL 1 \"\" \"tokcal " TOKCAL_VERSION "\"\n"
    ".SH NAME\n"
    "tokcal \\- measure how fast local LLMs run, fit a speed model and publish it\n"
    ".SH SYNOPSIS\n"
    ".B tokcal\n.I COMMAND\n.RI [ OPTION ...]\n.br\n"
    ".B tokcal \\-\\-help\n|\n.B \\-\\-version\n|\n.B \\-\\-generate\nman|bash|zsh|fish\n"
    ".SH DESCRIPTION\n"
    "Start with\n.BR \"tokcal calibrate\" ,\nwhich needs llama.cpp's\n.B llama\\-bench\non PATH.\n"
    ".B tokcal doctor\nlists the engines that it finds.\n"
    ".SH COMMANDS\n";

static const char man_tail[] =
    ".SH EXIT STATUS\n"
    "0 on success, 1 on an error or a failed check, 2 on wrong usage, 130 if interrupted.\n"
    ".B compare \\-\\-fail\\-slower\nexits with 1 if slower, 3 if inconclusive and 4 if refused.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B TOKCAL_API_KEY\nThe key for a server that is attached to with \\-\\-url.\n"
    ".SH FILES\n"
    ".TP\n.I $XDG_DATA_HOME/tokcal/constants\n"
    "The constants that calibrate and fit have made; by default under ~/.local/share.\n"
    ".SH SEE ALSO\n"
    "README.md and docs/ in share/doc/tokcal, under the prefix that holds bin/tokcal.\n";

static void write_man(const Command *const *commands, GString *out)
{
    g_string_append(out, man_head);
    for (; *commands; commands++) {
        const Command *command = *commands;
        g_string_append_printf(out, ".SS tokcal %s [OPTION...] %s\n", command->name,
                               command->arguments);
        append_roff(out, "", command->summary);
        for (const Field *option = command->options; option->name; option++) {
            g_autofree char *name = manual_option_name(option);
            append_escaped(g_string_append(out, ".TP\n\\fB\\-\\-"), name, "-");
            g_string_append(out, "\\fR");
            if (manual_placeholder(option))
                g_string_append_printf(out, " \\fI%s\\fR", manual_placeholder(option));
            append_roff(out, "\n", option->help);
        }
        append_roff(out, ".PP\nExample:\n.RS\n.EX\n", command->example);
        g_string_append(out, ".EE\n.RE\n");
    }
    g_string_append(out, man_tail);
}

static void write_bash_cases(const Command *command, GString *out)
{
    g_autoptr(GString) names = g_string_new("--help");
    for (const Field *option = command->options; option->name; option++) {
        g_autofree char *name = manual_option_name(option);
        g_string_append_printf(names, " --%s", name);
        if (!manual_placeholder(option))
            continue;
        g_string_append_printf(out, "    '%s --%s '*) ", command->name, name);
        if (option->choices) {
            append_choices(g_string_append(out, "words='"), option);
            g_string_append(out, "' ");
        }
        g_string_append(out, ";;\n");
    }
    g_string_append_printf(out, "    '%s '*' -'*) words='%s' ;;\n", command->name, names->str);
}

/* Where no word matches, bash goes on to file names. */
static void write_bash(const Command *const *commands, GString *out)
{
    g_string_append(out, "_tokcal() {\n"
                         "    local words='' word=$2 previous=$3\n"
                         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                         "    case \"${COMP_WORDS[1]} $previous $word\" in\n");
    g_autoptr(GString) names = g_string_new("--help --version --generate");
    for (; *commands; commands++) {
        write_bash_cases(*commands, out);
        g_string_append_printf(names, " %s", (*commands)->name);
    }
    g_string_append_printf(out,
                           "    esac\n"
                           "    ((COMP_CWORD > 1)) || words='%s'\n"
                           "    IFS=$'\\n' read -rd '' -a COMPREPLY \\\n"
                           "        < <(compgen -W \"$words\" -- \"$word\") || true\n"
                           "}\n"
                           "complete -o default -F _tokcal tokcal\n",
                           names->str);
}

/* Appends text as one word of a shell, and frees it. */
static void append_quoted(GString *out, const char *before, GString *text)
{
    g_autofree char *quoted = g_shell_quote(text->str);
    g_string_append(g_string_append(out, before), quoted);
    g_string_free(text, TRUE);
}

static GString *zsh_option(const Field *option)
{
    g_autofree char *name = manual_option_name(option);
    const char *placeholder = manual_placeholder(option);
    GString *spec = g_string_new(option->type == FIELD_LIST ? "*" : "");
    g_string_append_printf(spec, "--%s%s[", name, placeholder ? "=" : "");
    append_escaped(spec, option->help, "[]:\\");
    g_string_append_c(spec, ']');
    if (placeholder)
        g_string_append_printf(spec, ":%s:", placeholder);
    if (option->choices) {
        append_choices(g_string_append_c(spec, '('), option);
        g_string_append_c(spec, ')');
    } else if (takes_file(option)) {
        g_string_append(spec, takes_folder(option) ? "_files -/" : "_files");
    }
    return spec;
}

static void write_zsh(const Command *const *commands, GString *out)
{
    g_string_append(out, "#compdef tokcal\nif ((CURRENT == 2)); then\n    local -a names=(");
    for (const Command *const *command = commands; *command; command++) {
        GString *entry = g_string_new(NULL);
        g_string_printf(entry, "%s:%s", (*command)->name, (*command)->summary);
        append_quoted(out, "\n        ", entry);
    }
    g_string_append(out, ")\n    _describe command names\n    return\nfi\n"
                         "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (; *commands; commands++) {
        g_string_append_printf(out, "%s) _arguments -S '--help[list the options]'%s",
                               (*commands)->name,
                               (*commands)->max_arguments ? " '*: :_files'" : "");
        for (const Field *option = (*commands)->options; option->name; option++)
            append_quoted(out, " \\\n    ", zsh_option(option));
        g_string_append(out, " ;;\n");
    }
    g_string_append(out, "esac\n");
}

static void append_fish_help(GString *out, const char *help)
{
    append_escaped(g_string_append(out, " -d '"), help, "'\\");
    g_string_append(out, "'\n");
}

static void write_fish(const Command *const *commands, GString *out)
{
    for (; *commands; commands++) {
        const Command *command = *commands;
        g_string_append_printf(out, "complete -c tokcal -n __fish_use_subcommand -f -a %s",
                               command->name);
        append_fish_help(out, command->summary);
        for (const Field *option = command->options; option->name; option++) {
            g_autofree char *name = manual_option_name(option);
            g_string_append_printf(out,
                                   "complete -c tokcal -n '__fish_seen_subcommand_from %s' -l %s",
                                   command->name, name);
            if (manual_placeholder(option))
                g_string_append(out, takes_file(option) ? " -r" : " -x");
            if (option->choices) {
                append_choices(g_string_append(out, " -a '"), option);
                g_string_append_c(out, '\'');
            }
            append_fish_help(out, option->help);
        }
    }
}

bool manual_write(const char *format, const Command *const *commands, GString *out, GError **error)
{
    static const char *const formats[] = {"man", "bash", "zsh", "fish", NULL};
    static void (*const writers[])(const Command *const *, GString *) = {write_man, write_bash,
                                                                         write_zsh, write_fish};
    for (size_t i = 0; formats[i]; i++) {
        if (g_str_equal(formats[i], format)) {
            writers[i](commands, out);
            return true;
        }
    }
    return fail_unknown(error, "format", format, formats);
}
