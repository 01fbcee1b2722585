/* sparse_model MODEL QUANT PATH: the file that tokcal synth would write, with a hole in place of
 * its weights. That is enough for llama.cpp to say what it would allocate. */
#include "harness/catalogue/resolve.h"
#include "harness/synth/synth.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) source = model_open(argv[1], &error);
    g_autoptr(Synth) synth =
        source ? synth_plan(source, &(SynthOptions){.quant = argv[2]}, &error) : NULL;
    g_autoptr(GString) header = synth ? gguf_serialise(synth->header) : NULL;
    if (header && g_file_set_contents_full(argv[3], header->str, (gssize)header->len,
                                           G_FILE_SET_CONTENTS_NONE, 0666, &error))
        return truncate(argv[3], (off_t)synth->file_bytes) != 0;
    g_printerr("%s\n", error->message);
    return 1;
}
