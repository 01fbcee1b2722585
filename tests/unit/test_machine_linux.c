#include "harness/host/gpus.h"

#include "harness/catalogue/device_choice.h"
#include "harness/host/clock.h"
#include "harness/host/load.h"
#include "tests/unit/fake_root.h"

#define HWMON "sys/class/hwmon/hwmon"

static DeviceCatalogue *catalogue;

static void put_processor(const Root *root, const char *name, const char *flags)
{
    g_autofree char *info =
        g_strdup_printf("processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel "
                        "name\t: %s\nmodel\t\t: 2\nflags\t\t: %s\n",
                        name, flags);
    put(root, "proc", "cpuinfo", info, "self/status", "Cpus_allowed_list:\t0-5,7\n", "meminfo",
        "MemTotal:       67108864 kB\nMemAvailable:   33554432 kB\n");
    /* Four cores of two threads, and a cache for each two cores. */
    for (int cpu = 0; cpu < 8; cpu++) {
        g_autofree char *folder = g_strdup_printf("sys/devices/system/cpu/cpu%d", cpu);
        g_autofree char *core = g_strdup_printf("%d,%d\n", cpu % 4, cpu % 4 + 4);
        put(root, folder, "topology/thread_siblings_list", core, "cache/index0/size", "48K\n",
            "cache/index3/size", "32768K\n", "cache/index3/shared_cpu_list",
            cpu % 4 < 2 ? "0-1,4-5\n" : "2-3,6-7\n");
    }
}

ROOT_TEST(processors_get_ids_of_their_own)
{
    const char *const cases[][3] = {
        {"AMD Ryzen 9 7950X 16-Core Processor", "avx2", "cpu-ryzen-9-7950x-4c"},
        {"AMD EPYC 9554 64-Core Processor", "avx2 hypervisor", "cpu-epyc-9554-4c-vm"},
        {"AMD EPYC", "hypervisor", "cpu-epyc-family-26-model-2-4c-vm"},
        {"AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", "", "cpu-ryzen-ai-max-395-4c"},
        {"Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz", "", "cpu-core-i7-8700k-4c"},
        {"\xff\x1b[2J", "", "cpu-2j-family-26-model-2-4c"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        put_processor(root, cases[i][0], cases[i][1]);
        g_autoptr(Machine) machine = machine_detect_at(root->path);
        Device device = machine_processor(machine);
        g_assert_cmpstr(device.id, ==, cases[i][2]);
        g_assert_false(known(device.bandwidth_gbs));
        g_assert_null(device_find(catalogue, device.id, NULL));
        g_assert_cmpfloat(device.memory_gb, ==, 64);
        g_assert_cmpfloat(machine_last_level_cache_bytes(machine), ==, 64 * MIB);
        g_assert_true(machine_hardware(machine)->is_limited);
    }
}

ROOT_TEST(an_empty_machine_is_unknown)
{
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpint(machine_cores(machine), >=, 1);
    g_assert_false(known(machine_available_bytes(machine)));
    g_assert_true(machine_build_is_hobbled(machine, "SSE3") == FLAG_UNKNOWN);
    g_assert_true(g_str_has_prefix(machine_processor(machine).id, "cpu-unnamed"));
    g_assert_false(
        known(gpus_strongest(machine, catalogue, &(const char *){"cuda"}).bandwidth_gbs));
}

ROOT_TEST(a_parent_cgroup_limits)
{
    put_processor(root, "AMD EPYC", "");
    put(root, "proc/self", "cgroup", "0::/a/b\n");
    put(root, "sys/fs/cgroup/a/b", "cpu.max", "max 100000\n", "memory.max", "max\n");
    put(root, "sys/fs/cgroup/a", "cpu.max", "250000 100000\n", "memory.max", "8000\n",
        "memory.current", "5000\n", "memory.stat", "inactive_file 1000\nactive_file 500\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpint(machine_cores(machine), ==, 2);
    g_assert_cmpfloat(machine_available_bytes(machine), ==, 4500);
}

ROOT_TEST(a_version_1_cgroup_limits)
{
    put_processor(root, "AMD EPYC", "");
    put(root, "proc/self", "cgroup", "4:memory:/job\n1:cpu,cpuacct:/job\n");
    put(root, "sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_quota_us", "-1\n", "cpu.cfs_period_us", "100\n",
        "job/cpu.cfs_quota_us", "50\n", "job/cpu.cfs_period_us", "100\n");
    put(root, "sys/fs/cgroup/memory/job", "memory.limit_in_bytes", "8000\n",
        "memory.usage_in_bytes", "5000\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpint(machine_cores(machine), ==, 1);
    g_assert_cmpfloat(machine_available_bytes(machine), ==, 3000);
}

ROOT_TEST(builds_without_vectors_are_hobbled)
{
    put_processor(root, "AMD EPYC", "sse3 avx avx2 avx512f");
    g_autoptr(Machine) x86 = machine_detect_at(root->path);
    g_assert_true(machine_build_is_hobbled(x86, "SSE3 LLAMAFILE") == FLAG_YES);
    g_assert_true(machine_build_is_hobbled(x86, "SSE3 AVX") == FLAG_YES);
    g_assert_true(machine_build_is_hobbled(x86, "SSE3 AVX AVX2") == FLAG_NO);
    g_assert_true(machine_build_is_hobbled(x86, NULL) == FLAG_UNKNOWN);

    put(root, "proc", "cpuinfo",
        "Features\t: fp asimd asimddp\nCPU implementer\t: 0x41\nCPU part\t: 0xd85\n");
    g_autoptr(Machine) arm = machine_detect_at(root->path);
    g_assert_true(machine_build_is_hobbled(arm, "NEON ARM_FMA") == FLAG_YES);
    g_assert_true(machine_build_is_hobbled(arm, "NEON DOTPROD") == FLAG_NO);
    g_assert_cmpstr(machine_processor(arm).id, ==, "cpu-unnamed-family-0x41-model-0xd85-4c");
}

static Device strongest(Machine *machine, const char *expected_backend)
{
    const char *backend = NULL;
    Device device = gpus_strongest(machine, catalogue, &backend);
    g_assert_cmpstr(backend, ==, expected_backend);
    return device;
}

static Device reported(Machine *machine, const char *backend, const char *name, const char *pci)
{
    GpuReport report = {backend, name, pci, .memory_bytes = NAN};
    return gpus_device(machine, catalogue, gpus_match(machine, &report), &report);
}

ROOT_TEST(nvidia_cards_are_recognised_and_the_strongest_leads)
{
    const FakeCard cards[] = {{.name = "NVIDIA Z9", .total_bytes = 4LL << 30},
                              {.name = "NVIDIA GeForce RTX 3090", .total_bytes = 24LL << 30}};
    put_nvml(root, cards, 2);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_autoptr(GPtrArray) on_cuda = gpus_usable(machine, catalogue, "cuda");
    g_autoptr(GPtrArray) on_rocm = gpus_usable(machine, catalogue, "rocm");
    g_assert_true(on_cuda->len == 2 && on_rocm->len == 0);
    g_assert_cmpstr(((const Gpu *)on_cuda->pdata[0])->driver, ==, "580.95.05");

    Device device = strongest(machine, "cuda");
    g_assert_cmpstr(device.id, ==, "rtx-3090");
    g_assert_cmpfloat_with_epsilon(device.bandwidth_gbs, 936, 1);
    device = reported(machine, "vulkan", "NVIDIA Z9 (NVIDIA)", NULL);
    g_assert_cmpstr(device.id, ==, "gpu-z9-4gb");
    g_assert_cmpstr(device.kind, ==, "discrete");
    g_assert_false(known(device.bandwidth_gbs));
    g_assert_null(
        gpus_match(machine, &(GpuReport){"vulkan", "llvmpipe (LLVM 21)", .memory_bytes = NAN}));
}

static void put_radeon(const Root *root, const char *folder, const char *id, const char *revision,
                       const char *slot, double vram_gib)
{
    g_autofree char *event = g_strdup_printf("DRIVER=amdgpu\nPCI_SLOT_NAME=%s\nMODALIAS=x\n", slot);
    g_autofree char *vram = g_strdup_printf("%.0f\n", vram_gib * GIB);
    put(root, folder, "name", "amdgpu\n", "device/device", id, "device/revision", revision,
        "device/uevent", event, "device/mem_info_vram_total", vram);
}

ROOT_TEST(unlike_cards_have_what_their_driver_shows)
{
    /* ECC is off on the L4, and on on the A6000. */
    const FakeCard cards[] = {{.name = "NVIDIA L4", .total_bytes = 24564LL << 20},
                              {.name = "NVIDIA RTX A6000", .total_bytes = 46068LL << 20}};
    put_nvml(root, cards, 2);
    put_radeon(root, HWMON "0", "0x7550\n", "0xc0\n", "0000:03:00.0", 16);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    double count = 1;
    g_assert_null(gpus_unlike_cards(machine, catalogue, "rocm", &count));
    const Device *found = gpus_unlike_cards(machine, catalogue, "cuda", &count);
    g_assert_cmpstr(device_rig_id(found, (size_t)count, (char[RIG_ID_SIZE]){0}), ==,
                    "rtx-a6000 + l4");
    g_assert_true(found[0].visible_gb == 46068 / 1024.0 && found[1].visible_gb == 24564 / 1024.0);
}

ROOT_TEST(twins_are_told_apart_by_address_or_order)
{
    const FakeCard card = {.name = "NVIDIA GeForce RTX 3090", .total_bytes = 24LL << 30};
    put_nvml(root, (FakeCard[]){card, card}, 2);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpuint(
        gpus_match(machine, &(GpuReport){"cuda", card.name, "0000:02:00.0", .memory_bytes = NAN})
            ->index,
        ==, 1);
    for (unsigned i = 0; i < 2; i++)
        g_assert_cmpuint(
            gpus_match(machine, &(GpuReport){"cuda", card.name, .twins_before = i})->index, ==, i);
}

ROOT_TEST(a_driver_that_lacks_a_function_keeps_its_card)
{
    put_nvml_from(root, "libnvidia-ml-old.so.1",
                  &(FakeCard){.name = "NVIDIA GeForce RTX 3090", .total_bytes = 24LL << 30}, 1);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpstr(strongest(machine, "cuda").id, ==, "rtx-3090");
}

ROOT_TEST(an_apu_has_this_machines_memory_and_its_own_share)
{
    put_processor(root, "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", "");
    put(root, "proc", "meminfo", "MemTotal: 25000000 kB\n");
    put_radeon(root, HWMON "1", "0x1586\n", "0xc1\n", "0000:c5:00.0", 8);
    put(root, HWMON "1", "in1_label", "vddnb\n", "device/mem_info_gtt_total", "12884901888\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    Device device = strongest(machine, "rocm");
    g_assert_cmpstr(device.id, ==, "radeon-8060s");
    g_assert_true(device.memory_gb == 32 && device.gpu_share_gb == 8 + 12 &&
                  device.visible_gb == 8 + 12);
}

/* Debian 12's libdrm has no name for them, and ROCm calls them all alike. */
ROOT_TEST(recent_radeons_are_known_by_their_pci_ids)
{
    put_radeon(root, HWMON "0", "0x7550\n", "0xc0\n", "0000:03:00.0", 16);
    put_radeon(root, HWMON "1", "0x744c\n", "0xc8\n", "0000:06:00.0", 24);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpstr(strongest(machine, "rocm").id, ==, "rx-7900-xtx");
    g_assert_cmpstr(reported(machine, "rocm", "AMD Radeon Graphics", "0000:03:00.0").id, ==,
                    "rx-9070-xt");
    GpuReport report = {"rocm", "AMD Radeon Graphics", NULL, "gfx1151", NAN, 0};
    g_assert_cmpstr(gpus_device(machine, catalogue, NULL, &report).id, ==, "radeon-8060s");
}

ROOT_TEST(an_unlisted_card_has_one_id_on_every_backend)
{
    put_radeon(root, HWMON "0", "0x164e\n", "0xc1\n", "0000:10:00.0", 0.5);
    put(root, HWMON "0", "in1_label", "vddnb\n");
    put_radeon(root, HWMON "1", "0x7777\n", "0xc0\n", "0000:03:00.0", 16);
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    const char *id = strongest(machine, "rocm").id;
    g_assert_cmpstr(id, ==, "gpu-7777-c0-16gb");
    g_assert_cmpstr(reported(machine, "rocm", "AMD Radeon Graphics", "0000:03:00.0").id, ==, id);
    g_assert_cmpstr(reported(machine, "vulkan", "AMD Radeon Z (RADV GFX1300)", NULL).id, ==, id);
    g_assert_cmpstr(reported(machine, "rocm", "AMD Radeon Graphics", "0000:10:00.0").kind, ==,
                    "unified");
}

ROOT_TEST(a_small_integrated_gpu_is_weaker_than_its_processor)
{
    put_processor(root, "AMD Ryzen 9 7950X 16-Core Processor", "avx2");
    put_radeon(root, HWMON "0", "0x164e\n", "0xc1\n", "0000:10:00.0", 0.5);
    put(root, HWMON "0", "in1_label", "vddnb\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpstr(strongest(machine, "cpu").id, ==, "cpu-ryzen-9-7950x-4c");
}

ROOT_TEST(an_arc_comes_before_the_integrated_gpu)
{
    put(root, "sys/class/drm/card0/device", "vendor", "0x8086\n", "device", "0xa780\n", "uevent",
        "PCI_SLOT_NAME=0000:00:02.0\n");
    put(root, "sys/class/drm/card1/device", "vendor", "0x8086\n", "device", "0x56a0\n", "uevent",
        "PCI_SLOT_NAME=0000:03:00.0\n");
    put(root, "sys/class/drm/card1-DP-1/device", "vendor", "0x8086\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    g_assert_cmpuint(machine_hardware(machine)->gpus->len, ==, 2);
    g_assert_cmpstr(strongest(machine, "vulkan").kind, ==, "discrete");
    g_assert_cmpuint(
        gpus_match(machine, &(GpuReport){"vulkan", "Intel(R) Arc(tm) A770 Graphics (DG2)",
                                         .memory_bytes = NAN})
            ->index,
        ==, 1);
    g_assert_cmpuint(gpus_match(machine, &(GpuReport){"vulkan", "Intel(R) Graphics (RPL-S)",
                                                      .memory_bytes = NAN})
                         ->index,
                     ==, 0);
}

static void what_other_work_may_take_grows_with_the_free_cores(void)
{
    const Hardware small = {.allowed_cores = 2, .allowed_cpus = 2},
                   large = {.allowed_cores = 16, .allowed_cpus = 32};
    g_assert_cmpfloat(load_limit(&large, 1, 10), >, 1);  /* one busy core beside a GPU */
    g_assert_cmpfloat(load_limit(&large, 16, 10), <, 1); /* and beside sixteen threads */
    g_assert_cmpfloat(load_limit(&small, 1, 0), <, 1);
    g_assert_cmpfloat(load_limit(&small, 2, 10), <, 0.2);
    g_assert_true(load_is_swapping(100e6, 2) && !load_is_swapping(100e6, 600) &&
                  !load_is_swapping(NAN, 2));
}

ROOT_TEST(work_on_cores_that_we_may_not_use_is_no_load)
{
    put(root, "proc", "self/status", "Cpus_allowed_list:\t1\n", "stat",
        ("cpu  600 0 0 0 0 0 0 0\ncpu0 300 0 0 0 0 0 0 0\ncpu1 100 0 0 0 0 0 0 0\ncpu2 200 0 0 0 0 "
         "0 0 0\nintr 5\n"));
    g_assert_cmpfloat_with_epsilon(load_mark(root->path, 0).busy_s, 1, 1e-9);
}

static const Root *loaded;

/* Between two looks at this clock a second passes, in which every core is busy. */
static double busy_now(void)
{
    static int seconds;
    g_autofree char *stat = g_strdup_printf("cpu  %d00000 0 0 0 0 0 0 0\n", ++seconds);
    put(loaded, "proc", "stat", stat);
    return seconds;
}

ROOT_TEST(a_bandwidth_under_load_is_unknown)
{
    put(root, "proc", "meminfo", "MemAvailable: 20000 kB\n", "stat", "cpu  0 0 0 0 0 0 0 0\n",
        "self/stat", "1 (tokcal) R 0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
    g_autoptr(Machine) machine = machine_detect_at(root->path);
    loaded = root;
    clock_replace(&(Clock){busy_now, g_get_real_time, poll});
    g_assert_false(known(machine_measure_bandwidth(machine, false)));
    clock_replace(NULL);
}

ROOT_TEST(only_a_real_brake_is_power_saving)
{
    const char *policy = "sys/devices/system/cpu/cpu0/cpufreq";
    put(root, policy, "scaling_governor", "powersave\n");
    g_autofree char *saving = hardware_power_saving(root->path);
    g_assert_nonnull(saving);
    put(root, policy, "energy_performance_preference", "balance_performance\n");
    g_assert_null(hardware_power_saving(root->path));
}

static void bandwidth_is_measured(void)
{
    g_autoptr(Machine) machine = machine_detect();
    double bandwidth_gbs = machine_measure_bandwidth(machine, true);
    g_assert_true(bandwidth_gbs > 0 && bandwidth_gbs < 10000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    catalogue = device_catalogue_load(NULL, NULL);
    ADD_ROOT_TEST(processors_get_ids_of_their_own);
    ADD_ROOT_TEST(an_empty_machine_is_unknown);
    ADD_ROOT_TEST(a_parent_cgroup_limits);
    ADD_ROOT_TEST(a_version_1_cgroup_limits);
    ADD_ROOT_TEST(builds_without_vectors_are_hobbled);
    ADD_ROOT_TEST(nvidia_cards_are_recognised_and_the_strongest_leads);
    ADD_ROOT_TEST(unlike_cards_have_what_their_driver_shows);
    ADD_ROOT_TEST(twins_are_told_apart_by_address_or_order);
    ADD_ROOT_TEST(a_driver_that_lacks_a_function_keeps_its_card);
    ADD_ROOT_TEST(an_apu_has_this_machines_memory_and_its_own_share);
    ADD_ROOT_TEST(recent_radeons_are_known_by_their_pci_ids);
    ADD_ROOT_TEST(an_unlisted_card_has_one_id_on_every_backend);
    ADD_ROOT_TEST(a_small_integrated_gpu_is_weaker_than_its_processor);
    ADD_ROOT_TEST(an_arc_comes_before_the_integrated_gpu);
    g_test_add_func("/load_limit", what_other_work_may_take_grows_with_the_free_cores);
    ADD_ROOT_TEST(work_on_cores_that_we_may_not_use_is_no_load);
    ADD_ROOT_TEST(a_bandwidth_under_load_is_unknown);
    ADD_ROOT_TEST(only_a_real_brake_is_power_saving);
    g_test_add_func("/bandwidth_is_measured", bandwidth_is_measured);
    int status = g_test_run();
    device_catalogue_free(catalogue);
    return status;
}
