/* `tokcal run` and `calibrate` with the sensors under $FAKE_ROOT, on a clock that the test winds: a
 * wait prints "sleep SECONDS" and ends when a line comes on standard input. With $MOCK_CLOCK,
 * all other time is a mock server's. */
#include "fitter/commands/calibrate.h"
#include "fitter/commands/commands.h"
#include "fitter/commands/run.h"
#include "harness/host/clock.h"
#include "tests/support/mock_clock.h"

#include <stdio.h>

static bool ask_to_sleep(double seconds, GError **error)
{
    printf("sleep %g\n", seconds);
    fflush(stdout);
    if (getchar() != '\n')
        return fail(error, ERROR_INTERRUPTED, "interrupted");
    if (g_getenv("MOCK_CLOCK"))
        clock_poll(NULL, 0, seconds);
    return true;
}

static bool run(void *options, char **arguments, GError **error)
{
    Surroundings surroundings = {g_getenv("FAKE_ROOT"), ask_to_sleep};
    return run_command_in(&surroundings, options, arguments, error);
}

static bool calibrate(void *options, G_GNUC_UNUSED char **arguments, GError **error)
{
    Surroundings surroundings = {g_getenv("FAKE_ROOT"), ask_to_sleep};
    return calibrate_command_in(&surroundings, options, error);
}

int main(int argc, char **argv)
{
    Command command = run_command;
    Command calibration = calibrate_command;
    mock_clock_follow();
    command.run = run;
    calibration.run = calibrate;
    return cli_main((const Command *[]){&command, &calibration, NULL}, argc, argv);
}
