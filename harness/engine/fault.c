#include "harness/engine/fault.h"

#include "harness/record/record.h"

G_DEFINE_QUARK(tokcal_fault, fault)

static const struct {
    const char *status;
    bool may_pass;
} faults[] = {
    [FAULT_FAILED] = {STATUS_FAILED, true},
    [FAULT_TIMEOUT] = {STATUS_FAILED, true},
    [FAULT_LOAD] = {STATUS_LOAD_FAIL, false},
    [FAULT_CONTEXT] = {STATUS_CTX_EXCEEDED, false},
    [FAULT_CACHE_HIT] = {"invalid:cache_hit", true},
    [FAULT_CACHE_MISS] = {"invalid:cache_miss", true},
    [FAULT_SHORT_OUTPUT] = {"invalid:short_output", true},
    [FAULT_LONG_OUTPUT] = {"invalid:long_output", false},
    [FAULT_BUFFERED] = {"invalid:buffered", true},
    [FAULT_PROMPT_LENGTH] = {"invalid:prompt_length", true},
    [FAULT_UNCOUNTED] = {"invalid:uncounted", false},
    [FAULT_SETTINGS] = {"invalid:settings", false},
    [FAULT_RELOADED] = {"invalid:reloaded", true},
    [FAULT_OFFLOADED] = {"invalid:offloaded", false},
    [FAULT_IMPOSSIBLE] = {"invalid:impossible", true},
    [FAULT_THERMAL] = {"invalid:thermal", true},
    [FAULT_THROTTLED] = {"invalid:throttled", true},
    [FAULT_SWAPPING] = {"invalid:swapping", true},
    [FAULT_OTHER_LOAD] = {"invalid:other_load", true},
    [FAULT_STALLED] = {"invalid:stalled", true},
    [FAULT_SHARED_SERVER] = {"invalid:shared_server", true},
    [FAULT_INCONSISTENT] = {"invalid:inconsistent", true},
    [FAULT_QUEUED] = {"invalid:queued", true},
    [FAULT_OUTRUN] = {STATUS_OUTRUN, false},
};

bool is_fault(const GError *error)
{
    return error && error->domain == FAULT;
}

const char *fault_status(Fault code)
{
    return faults[code].status;
}

static bool is(const char *status, Fault code)
{
    return !g_strcmp0(status, faults[code].status);
}

bool fault_is_disturbance(const char *status)
{
    return is(status, FAULT_OTHER_LOAD) || is(status, FAULT_SWAPPING) ||
           is(status, FAULT_STALLED) || is(status, FAULT_SHARED_SERVER);
}

bool fault_is_heat(const char *status)
{
    return is(status, FAULT_THERMAL) || is(status, FAULT_THROTTLED);
}

bool fault_may_pass(const char *status)
{
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        if (g_str_equal(faults[i].status, status))
            return faults[i].may_pass;
    return false;
}
