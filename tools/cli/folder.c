/* The folder that `compile` writes. Its plan.json lists the other files with their digests, so that none outlives its
 * plan, and no file goes that someone else has written or changed. */
#include "cli/cli.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_among(npr_files files, const char *name) {
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i].name, name) == 0)
            return true;
    return false;
}

/* If not, nothing can be stale, and a large plan need not be parsed. */
static bool holds_other_files(const char *folder, npr_files files) {
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = entry->d_name[0] != '.' && !is_among(files, entry->d_name);
    closedir(listing);
    return found;
}

/* Neither a link, which leads to someone else's file, nor a pipe, which may block. */
static bool is_plain_file(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

typedef struct {
    const char *folder, *input;
    npr_files files; /* that are to be written */
    NPR_LIST(const char *) stale;
} clearing;

static void find_stale_files(npr_call *call, void *data) {
    clearing *job = data;
    const char *plan_path = npr_format(call, "%s/plan.json", job->folder);
    if (!is_plain_file(plan_path))
        return;
    const npr_json *plan = npr_parse_json(call, cli_read_file(call, plan_path, NPR_MAX_JSON_BYTES), 1).json;
    const npr_json *names = npr_json_get(plan, "files");
    for (size_t i = 0; i < npr_json_count(names, NPR_JSON_LIST); i++) {
        const char *name = npr_json_string(npr_json_item(names, i));
        const char *digest = npr_json_string(npr_json_item(npr_json_get(plan, "digests"), i));
        bool may_leave_folder = !name || name[0] == '.' || strstr(name, "/."); /* as no name that rules give does */
        if (may_leave_folder || !digest || is_among(job->files, name))
            continue;
        const char *path = npr_format(call, "%s/%s", job->folder, name);
        if (is_plain_file(path) && !cli_is_same_file(path, job->input) &&
            strcmp(npr_digest_text(call, cli_read_file(call, path, SIZE_MAX / 2)), digest) == 0)
            *NPR_PUSH(call, job->stale) = path;
    }
}

void cli_write_folder(npr_call *call, const cli_run *run, const char *folder, npr_files files,
                      const npr_compile_result *result) {
    npr_rules rules = {.target = cli_value(run, OPT_TARGET),
                       .settings = run->options[OPT_SET].items,
                       .setting_count = run->options[OPT_SET].count};
    npr_bytes plan = npr_text_bytes(npr_plan_file(call, result, files, &rules));
    *NPR_PUSH(call, files) = (npr_file){.name = "plan.json", .content = plan};
    clearing job = {.folder = folder, .input = run->operands.items[0], .files = files};
    cli_file *outputs = NPR_NEW_RAW(call, cli_file, files.count);
    for (size_t i = 0; i < files.count; i++) {
        outputs[i] = (cli_file){npr_format(call, "%s/%s", job.folder, files.items[i].name), files.items[i].content};
        cli_spare_input(call, job.input, outputs[i].path);
        if (rules.target)
            cli_spare_input(call, rules.target, outputs[i].path);
    }
    if (holds_other_files(job.folder, files) && npr_try(call, find_stale_files, &job) != NPR_OK)
        npr_forgive(call); /* what cannot be read is not known to be ours, and stays */
    for (size_t i = 0; i < files.count; i++)
        cli_make_folders(call, dirname(npr_format(call, "%s", outputs[i].path)));
    cli_write_files(call, outputs, files.count);
    for (size_t i = 0; i < job.stale.count; i++)
        if (unlink(job.stale.items[i]) != 0 && errno != ENOENT)
            fprintf(stderr, "npurules: warning: %s is from an earlier plan, but cannot be removed: %s\n",
                    job.stale.items[i], strerror(errno));
}
