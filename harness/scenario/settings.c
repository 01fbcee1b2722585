#include "harness/scenario/settings.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_NUMBER NAN
#define UNKNOWN_FLAG FLAG_UNKNOWN
#define UNKNOWN_TEXT NULL

#define DIFFERS_NUMBER(value, usual) (known(value) && (value) != (usual))
#define DIFFERS_FLAG(value, usual) ((value) != FLAG_UNKNOWN && (value) != (usual))
#define DIFFERS_TEXT(value, usual) ((value) && text_compare(value, usual) != 0)

const char *const settings_contents[] = {"code", "prose", "mixed", NULL};

Settings settings_unknown(void)
{
#define UNKNOWN(type, column, ...) .column = UNKNOWN_##type,
    return (Settings){SETTINGS(UNKNOWN)};
}

bool settings_speculate(const Settings *settings)
{
    return settings->speculation && !text_is(settings->speculation, SPECULATION_NONE);
}

SettingSet settings_unusual(const Settings *settings)
{
    SettingSet set = 0;
#define ADD(type, column, key, usual, ...)                                                         \
    set |= DIFFERS_##type(settings->column, usual) ? SETTING_BIT(column) : 0;
    SETTINGS(ADD)
    return settings_speculate(settings) ? set : set & ~SETTINGS_OF_SPECULATION;
}

int settings_read_split(const char *text, double *shares, int most)
{
    double sum = 0;
    for (int count = 0; text && count < most;) {
        char *end = NULL;
        double share = strtod(text, &end);
        if (end == text || !isfinite(share) || share < 0)
            break;
        shares[count++] = share;
        sum += share;
        end += strspn(end, " ");
        if (!*end)
            return sum > 0 && isfinite(sum) ? count : 0;
        text = strchr(",/;", *end) ? end + 1 : NULL;
    }
    return 0;
}

const char *setting_name(SettingId id)
{
#define NAME(type, column, ...) #column,
    static const char *const names[] = {SETTINGS(NAME)};
    return names[id];
}
