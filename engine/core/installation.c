#include "core/installation.h"

#include "core/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* From the folder of a binary to the data folder: in the build tree, and for each kind of installed binary. */
static const char *const ways_to_data[] = {NPR_WAYS_TO_DATA};

const char *npr_installed_path(npr_call *call, const char *name) {
    Dl_info symbol;
    struct link_map *binary = NULL;
    char folder[PATH_MAX];
    if (!dladdr1(ways_to_data, &symbol, (void **)&binary, RTLD_DL_LINKMAP) ||
        !realpath(binary->l_name[0] ? binary->l_name : "/proc/self/exe", folder))
        return NULL;
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < NPR_COUNT(ways_to_data); i++) {
        char real[PATH_MAX];
        if (realpath(npr_format(call, "%s/%s/%s", folder, ways_to_data[i], name), real))
            return npr_copy_text(call, real);
    }
    return NULL;
}
