#include "fitter/commands/store_notes.h"

#include "harness/commands/cli.h"

Constants *store_load_noting(const char *choice, const char *folder, GError **error)
{
    Constants *constants = store_load(choice, folder, error);
    if (!constants)
        return NULL;
    if (store_name_clashes(choice, folder))
        cli_note("%s is the name of a stored version and of a built-in one. The stored one is "
                 "taken; name them as " STORE_OWN "%s and " STORE_BUILT_IN "%s.",
                 choice, choice, choice);
    /* A file that is named by its path needs no evidence beside it. */
    g_autofree char *loss =
        choice && g_file_test(choice, G_FILE_TEST_EXISTS) ? NULL : store_evidence_loss(constants);
    g_autoptr(GError) damage = NULL;
    if (loss)
        cli_note("%s", loss);
    else if (!choice && !store_check_moved(constants, &damage))
        cli_note("%s stays on older built-in constants: %s", constants->version, damage->message);
    return constants;
}
