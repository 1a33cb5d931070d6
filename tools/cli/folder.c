/* The folder that `compile` writes. Its plan.json lists the other files, so that none outlives its plan. */
#include "cli/cli.h"
#include "json/eval.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 64 * 1024 }; /* of plan.json, which holds the list */

/* The list of the plan that is in the folder now, or NULL. One of d8a5d3b has no list, and always had the same files.
 */
static json_t *earlier_files(npr_call *call, const char *path) {
    static const char key[] = "\n\"files\":";
    char *head = npr_take_zeroed(call, HEAD_BYTES + 1, 1);
    struct stat status;
    int file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    bool is_plan = read(file, head, HEAD_BYTES) > 0 && strncmp(head, "{\"version\":", strlen("{\"version\":")) == 0;
    close(file);
    const char *list = strstr(head, key);
    json_t *names =
        is_plan ? json_loads(list ? list + strlen(key) : "[\"kernels.h\",\"pool.bin\"]", JSON_DISABLE_EOF_CHECK, NULL)
                : NULL;
    return names ? npr_own_json(call, names) : NULL;
}

void cli_write_folder(npr_call *call, const char *folder, const npr_file *files, size_t count, const char *input,
                      const npr_compile_request *graph, const npr_compile_result *result) {
    const char *plan = npr_format(call, "%s/plan.json", folder);
    NPR_LIST(const char *) names = {0};
    NPR_LIST(const char *) stale = {0};
    cli_file *outputs = NPR_NEW_RAW(call, cli_file, count + 1);
    for (size_t i = 0; i < count; i++) {
        *NPR_PUSH(call, names) = files[i].name;
        outputs[i] = (cli_file){npr_format(call, "%s/%s", folder, files[i].name), files[i].content};
    }
    const json_t *earlier = earlier_files(call, plan);
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        const char *name = json_string_value(json_array_get(earlier, i));
        bool goes = name && name[0] != '.' && !strstr(name, "/."); /* as no name does that rules may give */
        for (size_t k = 0; k < count && goes; k++)
            goes = strcmp(name, files[k].name) != 0;
        const char *path = goes ? npr_format(call, "%s/%s", folder, name) : NULL;
        if (goes && cli_is_same_file(path, input))
            *NPR_PUSH(call, names) = name;
        else if (goes)
            *NPR_PUSH(call, stale) = path;
    }
    outputs[count] = (cli_file){plan, npr_text_bytes(npr_plan_file(call, graph, result, names.items, names.count))};
    for (size_t i = 0; i <= count; i++)
        cli_make_folders(call, dirname(npr_format(call, "%s", outputs[i].path)));
    cli_write_files(call, outputs, count + 1);
    for (size_t i = 0; i < stale.count; i++)
        if (unlink(stale.items[i]) != 0 && errno != ENOENT)
            fprintf(stderr, "npurules: warning: %s is from an earlier plan, but cannot be removed: %s\n",
                    stale.items[i], strerror(errno));
}
