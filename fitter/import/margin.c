#include "fitter/import/margin.h"

#include "fitter/import/pattern.h"

#include <string.h>

char *margin_clean(char *line)
{
    static const char *const swaps[][2] = {{"\u00a0", " "}, {"\u202f", " "}, {"\u2502", "|"}};
    line += strspn(line, "> ");
    char *out = line + strcspn(line, "\x1b\xc2\xe2");
    for (const char *at = out; *at;) {
        size_t swap = 0;
        while (swap < G_N_ELEMENTS(swaps) &&
               !(*at == *swaps[swap][0] && !strncmp(at, swaps[swap][0], strlen(swaps[swap][0]))))
            swap++;
        if (swap < G_N_ELEMENTS(swaps)) {
            *out++ = *swaps[swap][1];
            at += strlen(swaps[swap][0]);
        } else if (*at == '\x1b' && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;?");
            at += g_ascii_isalpha(*at);
        } else {
            *out++ = *at++;
        }
    }
    while (out > line && out[-1] == ' ')
        out--;
    *out = '\0';
    return line;
}

ProcessMark margin_process(char *line)
{
    static Pattern marks[] = {
        PATTERN("] ", "^(?:[\\dTZ:.+-]+ )?\\[(?|([1-6]\\d{4})| ([1-9]\\d{3}))\\] "),
        PATTERN("]: ", "^[\\w :.+-]{0,80}?([\\w.-]+\\[\\d+\\]): "),
        /* A table's row can start alike, with a model's name. */
        PATTERN(
            " | ",
            "^([a-z][\\w.-]{0,80}[-_]\\d{1,3}) +\\| (?! *(?:[\\d.,]+ [GM]iB|(?:ctx_)?(?:pp|tg)))"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_auto(GStrv) parts = pattern_match(&marks[i], line);
        if (parts)
            return (ProcessMark){g_strdup(parts[1]), line + strlen(parts[0]), i == 0};
    }
    return (ProcessMark){0};
}

char *margin_spawned(const char *line)
{
    static Pattern spawn = PATTERN("spawning ", "spawning server instance .* on port (\\d+)");
    g_auto(GStrv) parts = pattern_match(&spawn, line);
    return parts ? g_strdup(parts[1]) : NULL;
}
