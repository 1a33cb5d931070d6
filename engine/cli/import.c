/* ONNX models are read by the Python package in importer/, which prints the graph. */
#include "cli/cli.h"
#include "core/installation.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LACKS_ONNX = 3 }; /* the importer's exit status */

static bool is_onnx(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".onnx") == 0;
}

static const char **importer_arguments(npr_call *call, const cli_run *run, const char *path) {
    const char *importer = npr_installed_path(call, "importer");
    if (!importer)
        npr_fail(call, NPR_IO, "the ONNX importer is not installed beside this program");
    const char **argv = NPR_NEW(call, const char *, run->options[OPT_DIM].count + run->options[OPT_SHAPE].count + 6);
    size_t count = 1; /* after the interpreter */
    argv[count++] = "-B";
    argv[count++] = importer;
    for (cli_option option = OPT_DIM; option <= OPT_SHAPE; option++)
        for (size_t i = 0; i < run->options[option].count; i++)
            argv[count++] = npr_format(call, "--%s=%s", cli_options[option].name, run->options[option].items[i]);
    argv[count++] = "--";
    argv[count] = path;
    return argv;
}

/* A distribution's onnx package belongs to its own Python, which need not be the first on the PATH. */
static npr_bytes import(npr_call *call, const cli_run *run, const char *path) {
    const char **argv = importer_arguments(call, run, path);
    const char *chosen = getenv("NPURULES_PYTHON");
    char *folders = npr_format(call, "%s:/usr/bin", getenv("PATH") ? getenv("PATH") : "");
    int status = -1;
    npr_bytes graph = {0};
    chosen = chosen && *chosen ? chosen : NULL;
    for (const char *folder;
         (status == -1 || status == LACKS_ONNX || status == 127) && (folder = strsep(&folders, ":"));) {
        argv[0] = chosen ? chosen : npr_format(call, "%s/python3", folder);
        status = cli_spawn(call, argv, false, &graph);
        folders = chosen ? NULL : folders;
    }
    if (status == -1 || status == LACKS_ONNX || status == 127)
        npr_fail(call, NPR_IO,
                 "%s: reading ONNX needs Python 3 with the onnx package%s. Install it with `apt install "
                 "python3-onnx` or `pip install onnx`, or name such a Python in NPURULES_PYTHON",
                 path, chosen ? ", which NPURULES_PYTHON lacks" : "");
    if (status > LACKS_ONNX)
        npr_fail(call, NPR_BAD_INPUT, "%s: the ONNX importer ended with status %d", path, status);
    if (status != EXIT_SUCCESS) /* it printed the reason in place of the graph */
        npr_fail(call, status == EXIT_USAGE ? NPR_MISUSE : NPR_BAD_INPUT, "%s: %.*s", path, (int)graph.size,
                 (const char *)graph.data);
    return graph;
}

npr_bytes cli_read_graph(npr_call *call, const cli_run *run, const char *path) {
    if (is_onnx(path))
        return import(call, run, path);
    if (cli_value(run, OPT_DIM) || cli_value(run, OPT_SHAPE))
        npr_fail(call, NPR_MISUSE, "--dim and --shape are for a model whose name ends in .onnx");
    return cli_read_file(call, path, NPR_MAX_JSON_BYTES);
}

int cli_import(cli_run *run) {
    const char *output = cli_value(run, OPT_OUTPUT);
    cli_write_files(run->setup, &(cli_file){output ? output : "-", import(run->setup, run, run->operands.items[0])}, 1);
    return EXIT_SUCCESS;
}
