/* A fixture: a folder laid out like "/", with the kernel's files written by the test. */
#pragma once

#include "harness/base/file.h"
#include "tests/unit/fake_nvml.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

typedef struct {
    char *path;
    void *nvml_library;
} Root;

static inline void root_set_up(Root *root, const void *data)
{
    (void)data;
    *root = (Root){.path = g_dir_make_tmp("tokcal-root-XXXXXX", NULL)};
}

static inline void root_tear_down(Root *root, const void *data)
{
    (void)data;
    if (root->nvml_library)
        dlclose(root->nvml_library);
    file_remove_tree(root->path);
    g_free(root->path);
}

#define ROOT_TEST(name) static void name(Root *root, G_GNUC_UNUSED const void *data)
#define ADD_ROOT_TEST(name) g_test_add("/" #name, Root, NULL, root_set_up, name, root_tear_down)

static inline void put_bytes(const Root *root, const char *name, const char *bytes, gssize length)
{
    g_autofree char *path = g_build_filename(root->path, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_true(file_make_folder(folder, NULL));
    /* Atomic, as the sampler may be reading; and not synced, so that it is quick. */
    g_autofree char *draft = g_build_filename(root->path, "draft", NULL);
    g_assert_true(
        g_file_set_contents_full(draft, bytes, length, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
    g_assert_cmpint(rename(draft, path), ==, 0);
}

/* Writes files in a folder, from pairs of a name and a text. */
#define put(root, folder, ...) put_all(root, folder, (const char *[]){__VA_ARGS__, NULL})

static inline void put_all(const Root *root, const char *folder, const char *const *pairs)
{
    for (; *pairs; pairs += 2) {
        g_autofree char *name = g_build_filename(folder, pairs[0], NULL);
        put_bytes(root, name, pairs[1], -1);
    }
}

/* Waits until another thread has read the file as it is now. */
static inline void await_read(const Root *root, const char *name)
{
    g_autofree char *path = g_build_filename(root->path, name, NULL);
    int events = inotify_init1(IN_CLOEXEC);
    g_assert_cmpint(inotify_add_watch(events, path, IN_CLOSE_NOWRITE), >=, 0);
    struct inotify_event event;
    g_assert_cmpint(read(events, &event, sizeof event), >, 0);
    close(events);
}

/* Installs the stand-in for NVIDIA's library, with these cards. */
#define put_nvml(root, ...) put_nvml_from(root, "libnvidia-ml.so.1", __VA_ARGS__)

static inline FakeNvml *put_nvml_from(Root *root, const char *file, const FakeCard *cards,
                                      unsigned count)
{
    g_autofree char *built = g_test_build_filename(G_TEST_BUILT, file, NULL);
    g_autofree char *target = g_canonicalize_filename(built, NULL);
    g_autofree char *link = g_build_filename(root->path, "libnvidia-ml.so.1", NULL);
    g_assert_cmpint(symlink(target, link), ==, 0);
    root->nvml_library = dlopen(link, RTLD_NOW);
    FakeNvml *nvml = dlsym(root->nvml_library, "fake_nvml");
    *nvml = (FakeNvml){.count = count};
    for (unsigned i = 0; i < count; i++)
        nvml->cards[i] = cards[i];
    return nvml;
}
