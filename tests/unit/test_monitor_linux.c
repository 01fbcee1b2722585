#include "harness/host/monitor.h"

#include "harness/host/hardware.h"
#include "tests/unit/fake_root.h"

#include <signal.h>
#include <sys/wait.h>

#define HWMON "sys/class/hwmon/hwmon"
#define RAPL "sys/class/powercap/intel-rapl:"

/* Long enough for energy and load to count. */
static void let_time_pass(void)
{
    g_usleep(300000);
}

/* On the GPUs of one maker whose bits are set. */
static void focus(Monitor *monitor, const char *vendor, unsigned bits)
{
    Gpu gpus[] = {gpu_new(vendor, NULL, 0), gpu_new(vendor, NULL, 1)};
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (unsigned i = 0; i < G_N_ELEMENTS(gpus); i++)
        if (bits & 1U << i)
            g_ptr_array_add(chosen, &gpus[i]);
    monitor_focus(monitor, chosen, true, false);
}

ROOT_TEST(no_sensor_is_unknown)
{
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    monitor_begin(monitor, 0);
    let_time_pass();
    const MachineState states[] = {monitor_end(monitor), monitor_read(monitor)};
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        const MachineState *state = &states[i];
        g_assert_cmpstr(state->sensor, ==, "no sensor");
        g_assert_false(known(state->temperature_c) || known(state->power_w) ||
                       known(state->energy_j) || known(state->peak_memory_bytes) ||
                       known(state->peak_gpu_memory_bytes) || known(state->swapped_bytes) ||
                       known(state->other_load));
        g_assert_true(state->throttled == FLAG_UNKNOWN && state->on_battery == FLAG_UNKNOWN);
    }
}

ROOT_TEST(only_the_processor_counts)
{
    put(root, HWMON "0", "name", "nvme\n", "temp1_input", "91000\n");
    put(root, HWMON "1", "name", "k10temp\n", "temp1_input", "87000\n", "temp2_label", "Tdie\n",
        "temp2_input", "60500\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    g_assert_cmpfloat(monitor_read(monitor).temperature_c, ==, 60.5);

    const char *const broken[] = {"0\n", "-273000\n", "", "N/A\n", "65535000\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(broken); i++) {
        put(root, HWMON "1", "temp2_input", broken[i]);
        MachineState state = monitor_read(monitor);
        g_assert_false(known(state.temperature_c));
        g_assert_cmpstr(state.sensor, ==, "no sensor");
    }
}

ROOT_TEST(thermal_zones_stand_in)
{
    put(root, "sys/class/thermal/thermal_zone0", "type", "acpitz\n", "temp", "97800\n");
    put(root, "sys/class/thermal/thermal_zone1", "type", "cpu-thermal\n", "temp", "52000\n",
        "trip_point_0_type", "active\n", "trip_point_0_temp", "50000\n", "trip_point_1_type",
        "passive\n", "trip_point_1_temp", "80000\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    g_assert_cmpfloat(monitor_read(monitor).temperature_c, ==, 52);
    g_assert_true(monitor_read(monitor).overheated == FLAG_NO);
    put(root, "sys/class/thermal/thermal_zone1", "temp", "80000\n");
    g_assert_true(monitor_read(monitor).overheated == FLAG_YES);
}

ROOT_TEST(a_peak_inside_a_run_is_seen)
{
    const char *throttle = "sys/devices/system/cpu/cpu0/thermal_throttle";
    put(root, HWMON "0", "name", "coretemp\n", "temp1_input", "70000\n");
    put(root, throttle, "package_throttle_count", "4\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    put(root, throttle, "package_throttle_count", "5\n");
    monitor_begin(monitor, 0);
    g_assert_true(monitor_end(monitor).throttled == FLAG_NO);

    monitor_begin(monitor, 0);
    put(root, HWMON "0", "temp1_input", "93000\n");
    put(root, throttle, "package_throttle_count", "6\n");
    await_read(root, HWMON "0/temp1_input");
    put(root, HWMON "0", "temp1_input", "71000\n");
    MachineState state = monitor_end(monitor);
    g_assert_cmpfloat(state.temperature_c, ==, 93);
    g_assert_cmpstr(state.sensor, ==, "hwmon");
    g_assert_true(state.throttled == FLAG_YES);
}

ROOT_TEST(energy_counters_wrap)
{
    put(root, RAPL "0", "name", "package-0\n", "energy_uj", "99000000\n", "max_energy_range_uj",
        "100000000\n");
    put(root, RAPL "1", "name", "package-1\n", "energy_uj", "5000000\n");
    put(root, RAPL "0:0", "name", "core\n", "energy_uj", "0\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    monitor_begin(monitor, 0);
    put(root, RAPL "0", "energy_uj", "2000000\n");
    put(root, RAPL "1", "energy_uj", "9000000\n");
    put(root, RAPL "0:0", "energy_uj", "1000000\n");
    let_time_pass();
    MachineState state = monitor_end(monitor);
    g_assert_cmpfloat(state.energy_j, ==, 3 + 4);
    g_assert_true(state.power_w > 0 && state.power_w <= 7 / 0.3);

    /* The processor's energy is not that of a GPU without sensors. */
    focus(monitor, "intel", 1);
    monitor_begin(monitor, 0);
    put(root, RAPL "0", "energy_uj", "3000000\n");
    let_time_pass();
    g_assert_false(known(monitor_end(monitor).energy_j));
}

ROOT_TEST(nvidia_cards_add_up)
{
    const FakeCard cards[] = {{"A", 60, 100000, 1000, 0x4 | 0x8, 800, 100, 95},
                              {"B", 75, 200000, 9000, 0x1, 800, 50, 95}};
    FakeNvml *nvml = put_nvml(root, cards, 2);
    put(root, HWMON "0", "name", "k10temp\n", "temp1_input", "95000\n");
    Monitor *monitor = monitor_open(root->path);
    focus(monitor, "nvidia", 3);
    MachineState state = monitor_read(monitor);
    g_assert_cmpstr(state.sensor, ==, "nvml");
    g_assert_true(state.temperature_c == 75 && state.power_w == 300);
    g_assert_true(state.throttled ==
                  FLAG_NO); /* a power cap, idling and a change of clocks are normal */

    monitor_begin(monitor, 0);
    nvml->cards[0].millijoules += 30000;
    nvml->cards[1].millijoules += 10000;
    nvml->cards[1].throttle_reasons = 0x40;
    nvml->cards[1].used_bytes = 500;
    let_time_pass();
    state = monitor_end(monitor);
    g_assert_cmpfloat_with_epsilon(state.energy_j, 40, 1e-9);
    g_assert_true(state.peak_gpu_memory_bytes == 600 && state.throttled == FLAG_YES);

    /* An engine may say only at its end that the hot card stood idle. */
    monitor_begin(monitor, 0);
    nvml->cards[1].celsius = 96;
    focus(monitor, "nvidia", 1);
    state = monitor_end(monitor);
    g_assert_true(state.temperature_c == 60 && state.throttled == FLAG_NO &&
                  state.overheated == FLAG_NO);
    focus(monitor, "nvidia", 2);
    g_assert_true(monitor_read(monitor).overheated == FLAG_YES);

    monitor_focus(monitor, NULL, false, true);
    state = monitor_read(monitor);
    g_assert_true(state.temperature_c == 95 && !known(state.power_w) &&
                  state.overheated == FLAG_NO);
    monitor_free(monitor);
    g_assert_cmpint(nvml->sessions, ==, 0);
}

ROOT_TEST(a_broken_driver_gives_its_reason)
{
    put_nvml(root, NULL, 0)->init_status = 18;
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    g_autoptr(GArray) reports = monitor_survey(monitor, 0);
    const SensorReport *report = &g_array_index(reports, SensorReport, 0);
    g_assert_cmpstr(report->name, ==, "nvml");
    g_assert_nonnull(strstr(report->missing, "error 18"));
}

static void put_metrics(const Root *root, guint64 throttle_status)
{
    char metrics[120] = {120, 0, 1, 3};
    memcpy(metrics + 112, &throttle_status, sizeof throttle_status);
    put_bytes(root, HWMON "3/device/gpu_metrics", metrics, sizeof metrics);
}

ROOT_TEST(an_amd_card_comes_before_the_apu)
{
    put(root, HWMON "2", "name", "amdgpu\n", "in1_label", "vddnb\n", "temp1_input", "80000\n",
        "power1_input", "40000000\n");
    put(root, HWMON "3", "name", "amdgpu\n", "temp1_input", "64000\n", "temp2_input", "98000\n",
        "power1_average", "250000000\n", "device/mem_info_vram_used", "7000\n",
        "device/mem_info_gtt_used", "500\n");
    put_metrics(root, 1ULL << 36 | 1);
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    focus(monitor, "amd", 1);
    monitor_begin(monitor, 0);
    let_time_pass();
    MachineState state = monitor_end(monitor);
    g_assert_true(state.temperature_c == 64 && state.peak_gpu_memory_bytes == 7500);
    g_assert_cmpfloat_with_epsilon(state.power_w, 250, 1e-6);
    g_assert_true(state.throttled == FLAG_NO);
    put_metrics(root, 1ULL << 35);
    g_assert_true(monitor_read(monitor).throttled == FLAG_YES);
}

ROOT_TEST(an_arc_is_watched_and_not_the_apu_beside_it)
{
    put(root, HWMON "2", "name", "amdgpu\n", "in1_label", "vddnb\n", "temp1_input", "93000\n");
    put(root, "sys/class/drm/card1/device", "vendor", "0x8086\n", "hwmon/hwmon3/temp2_input",
        "58000\n", "tile0/gt0/freq0/throttle/reason_thermal", "0\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    focus(monitor, "intel", 1);
    MachineState state = monitor_read(monitor);
    g_assert_cmpstr(state.sensor, ==, "intel gpu");
    g_assert_true(state.temperature_c == 58 && state.throttled == FLAG_NO);
}

ROOT_TEST(a_mouse_is_not_the_machine)
{
    put(root, "sys/class/power_supply/hid0", "type", "Battery\n", "scope", "Device\n", "status",
        "Discharging\n");
    put(root, "sys/class/power_supply/BAT0", "type", "Battery\n", "status", "Not charging\n");
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    g_assert_true(monitor_read(monitor).on_battery == FLAG_NO);
    monitor_begin(monitor, 0);
    put(root, "sys/class/power_supply/BAT0", "status", "Discharging\n");
    g_assert_true(monitor_end(monitor).on_battery == FLAG_YES);
}

static void put_process(const Root *root, const char *pid, int parent, int group, int ticks,
                        int pages)
{
    g_autofree char *name = g_build_filename("proc", pid, "stat", NULL);
    g_autofree char *stat =
        g_strdup_printf("1 (a) b) 7) S %d %d 0 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 0 0 %d 0\n", parent,
                        group, ticks, pages);
    put_bytes(root, name, stat, -1);
}

ROOT_TEST(the_engine_is_told_from_other_load)
{
    put(root, "proc", "stat", "cpu  0 0 0 0 0 0 0 0 0 0\n", "vmstat", "pswpin 5\npswpout 5\n");
    put_process(root, "self", 1, 9, 0, 1);
    put_process(root, "300", 9, 300, 0, 100);
    put_process(root, "200", 300, 200, 0, 20); /* a child in a session of its own */
    put_process(root, "100", 200, 200, 0, 3);
    put_process(root, "400", 1, 400, 0, 5000);
    g_autoptr(Monitor) monitor = monitor_open(root->path);

    monitor_begin(monitor, 300);
    put_process(root, "300", 9, 300, 40, 100);
    put_process(root, "100", 200, 200, 20, 3);
    put(root, "proc", "stat", "cpu  50 0 10 999 0 0 0 0 0 0\n", "vmstat", "pswpin 6\npswpout 7\n");
    let_time_pass();
    MachineState state = monitor_end(monitor);
    g_assert_cmpfloat(state.peak_memory_bytes, ==, 123.0 * getpagesize());
    g_assert_cmpfloat(state.swapped_bytes, ==, 3.0 * getpagesize());
    g_assert_cmpfloat_with_epsilon(state.other_load, 0, 1e-9);

    monitor_begin(monitor, 300);
    put(root, "proc", "stat", "cpu  50 0 10 999 0 0 0 30 0 0\n"); /* stolen */
    let_time_pass();
    state = monitor_end(monitor);
    g_assert_true(state.other_load > 0.01 && state.other_load <= 1);

    monitor_begin(monitor, 300);
    let_time_pass();
    put_process(root, "100", 200, 200, 0, 3); /* as when a member has ended and been reaped */
    state = monitor_end(monitor);
    g_assert_false(state.other_load > 1e-9);
}

static void lead_a_group(G_GNUC_UNUSED void *data)
{
    setpgid(0, 0);
}

static void a_real_process_may_end_first(void)
{
    const char *argv[] = {"sleep", "60", NULL};
    GPid pid;
    g_assert_true(g_spawn_async(NULL, (char **)argv, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, lead_a_group, NULL,
                                &pid, NULL));
    g_autoptr(Monitor) monitor = monitor_open("/");
    monitor_begin(monitor, pid);
    kill(pid, SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    let_time_pass();
    g_assert_cmpfloat(monitor_end(monitor).stalled_s, >, 0.2);
    monitor_begin(monitor, pid);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    MachineState state = monitor_end(monitor);
    g_assert_true(state.peak_memory_bytes > 0 && state.peak_memory_bytes < 100 * MIB);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_ROOT_TEST(no_sensor_is_unknown);
    ADD_ROOT_TEST(only_the_processor_counts);
    ADD_ROOT_TEST(thermal_zones_stand_in);
    ADD_ROOT_TEST(a_peak_inside_a_run_is_seen);
    ADD_ROOT_TEST(energy_counters_wrap);
    ADD_ROOT_TEST(nvidia_cards_add_up);
    ADD_ROOT_TEST(a_broken_driver_gives_its_reason);
    ADD_ROOT_TEST(an_amd_card_comes_before_the_apu);
    ADD_ROOT_TEST(an_arc_is_watched_and_not_the_apu_beside_it);
    ADD_ROOT_TEST(a_mouse_is_not_the_machine);
    ADD_ROOT_TEST(the_engine_is_told_from_other_load);
    g_test_add_func("/a_real_process_may_end_first", a_real_process_may_end_first);
    return g_test_run();
}
