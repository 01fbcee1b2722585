#include "harness/host/checkup.h"

#include "harness/host/clock.h"
#include "tests/unit/fake_root.h"

static void put_calm_machine(Root *root)
{
    put(root, "proc", "meminfo", "MemTotal: 16000000 kB\nMemAvailable: 14000000 kB\n", "cpuinfo",
        "vendor_id : AuthenticAMD\nflags : avx2\n", "stat", "cpu 100 0 100 900 0 0 0 0\n", "vmstat",
        "pswpin 5000000\npswpout 5000000\n", "self/stat",
        "1 (tokcal) R 0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
    put(root, "sys/class/hwmon/hwmon0", "name", "k10temp\n", "temp1_input", "45000\n");
}

static void assert_finds(const Root *root, double seconds, const char *expected)
{
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_autoptr(Monitor) monitor = monitor_open(root->path);
    g_auto(Checkup) checkup = checkup_take(root->path, machine, monitor, seconds);
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < checkup.disturbances->len; i++)
        g_string_append_printf(ids, "%s%s", i ? " " : "",
                               g_array_index(checkup.disturbances, Disturbance, i).id);
    g_assert_cmpstr(ids->str, ==, expected);
}

ROOT_TEST(a_calm_machine_has_no_findings)
{
    put_calm_machine(root);
    assert_finds(root, 0.01, "");
}

ROOT_TEST(unknown_is_no_finding_but_for_heat)
{
    assert_finds(root, 0.01, "no_sensor");
}

ROOT_TEST(a_laptop_on_its_battery)
{
    put_calm_machine(root);
    put(root, "sys/class/power_supply/BAT0", "type", "Battery\n", "status", "Discharging\n");
    put(root, "sys/firmware/acpi", "platform_profile", "low-power\n");
    put(root, "proc", "meminfo", "MemTotal: 16000000 kB\nMemAvailable: 3000000 kB\n");
    assert_finds(root, 0.01, "on_battery power_saving memory_in_use");
}

ROOT_TEST(a_hot_and_occupied_card_in_a_virtual_machine)
{
    put_calm_machine(root);
    put(root, "proc", "cpuinfo", "vendor_id : AuthenticAMD\nflags : avx2 hypervisor\n");
    put_nvml(
        root,
        &(FakeCard){"NVIDIA GeForce RTX 3090", 88, 300000, -1, 0x40, 24LL << 30, 20LL << 30, 95},
        1);
    assert_finds(root, 0.01, "hot throttled gpu_memory_in_use virtual_machine");
}

static const Root *watched;
static double now_s;

static double now(void)
{
    return now_s;
}

static int work_and_swap(G_GNUC_UNUSED struct pollfd *descriptors, G_GNUC_UNUSED nfds_t count,
                         int ms)
{
    now_s += ms / 1000.0;
    put(watched, "proc", "stat", "cpu 400 0 100 900 0 0 0 0\n", "vmstat",
        "pswpin 5000000\npswpout 5100000\n");
    return 0;
}

ROOT_TEST(load_and_swapping_count_while_it_watches)
{
    put_calm_machine(root);
    watched = root;
    clock_replace(&(Clock){now, g_get_real_time, work_and_swap});
    assert_finds(root, 1.5, "other_load swapping");
    clock_replace(NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_ROOT_TEST(a_calm_machine_has_no_findings);
    ADD_ROOT_TEST(unknown_is_no_finding_but_for_heat);
    ADD_ROOT_TEST(a_laptop_on_its_battery);
    ADD_ROOT_TEST(a_hot_and_occupied_card_in_a_virtual_machine);
    ADD_ROOT_TEST(load_and_swapping_count_while_it_watches);
    return g_test_run();
}
