/* Models. A .tflite is read in this process. ONNX is read by the Python package in importers/onnx, which prints the
 * graph or fills an image. */
#include "cli/import.h"
#include "core/checked.h"
#include "core/installation.h"
#include "core/names.h"
#include "importers/tflite/tflite.h"
#include "json/eval.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LACKS_ONNX = 3 }; /* the importer's exit status */

static bool has_extension(const char *path, const char *wanted) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, wanted) == 0;
}

bool cli_is_onnx(const char *path) {
    return has_extension(path, ".onnx");
}

static void destroy_engine(void *engine) {
    npr_engine_destroy(engine);
}

/* The op types that the shipped rules let share bytes, which an op of another domain must not pass for. A user's rules
 * are not asked, since they may well list their own ops. */
static const char *reserved_types(npr_call *call) {
    npr_engine *engine = npr_engine_create(NULL);
    if (!engine)
        npr_fail_no_memory(call);
    npr_defer(call, destroy_engine, engine);
    const char *description = "";
    npr_status status = npr_engine_load(engine, &(npr_rules){.struct_size = sizeof(npr_rules)});
    if (status != NPR_OK || (status = npr_engine_describe(engine, &description)) != NPR_OK)
        npr_fail(call, status, "%s", npr_engine_message(engine));
    const npr_json *parameters = npr_json_get(npr_parse_document(call, npr_key(description), 1), "params");
    static const char *const lists[] = {"view_ops", "elementwise_ops"};
    npr_text option = {0};
    npr_text_add_string(call, &option, "--reserved=");
    for (size_t list = 0; list < NPR_COUNT(lists); list++) {
        const npr_json *types = npr_json_get(npr_json_get(parameters, lists[list]), "value");
        for (size_t i = 0; i < npr_json_count(types, NPR_JSON_LIST); i++)
            npr_text_format(call, &option, "%s,", npr_json_string(npr_json_item(types, i)));
    }
    return npr_text_string(call, &option);
}

static const char **importer_arguments(npr_call *call, const cli_run *run, const char *path, const char *mode) {
    const char *importer = npr_installed_path(call, "importers/onnx");
    if (!importer)
        npr_fail(call, NPR_IO, "the ONNX importer is not installed beside this program");
    const char **argv = NPR_NEW(call, const char *, run->options[OPT_DIM].count + run->options[OPT_SHAPE].count + 8);
    size_t count = 1; /* after the interpreter */
    argv[count++] = "-B";
    argv[count++] = importer;
    argv[count++] = mode;
    if (cli_value(run, OPT_CONSTANTS))
        argv[count++] = "--weights";
    for (cli_option option = OPT_DIM; option <= OPT_SHAPE; option++)
        for (size_t i = 0; i < run->options[option].count; i++)
            argv[count++] = npr_format(call, "--%s=%s", cli_options[option].name, run->options[option].items[i]);
    argv[count++] = "--";
    argv[count] = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    return argv;
}

/* A distribution's onnx package belongs to its own Python, which need not be the first on the PATH. */
static npr_bytes import(npr_call *call, const cli_run *run, const char *path, const char *mode) {
    const char **argv = importer_arguments(call, run, path, mode);
    const char *chosen = getenv("NPURULES_PYTHON");
    char *folders = npr_format(call, "%s:/usr/bin", getenv("PATH") ? getenv("PATH") : "");
    int status = -1;
    npr_bytes graph = {0};
    chosen = chosen && *chosen ? chosen : NULL;
    for (const char *folder;
         (status == -1 || status == LACKS_ONNX || status == 127) && (folder = strsep(&folders, ":"));) {
        argv[0] = chosen ? chosen : npr_format(call, "%s/python3", folder);
        status = cli_spawn(call, argv, false, 0, &graph);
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

/* The name counts too, so that a model with a damaged header is not taken for something else. */
static bool is_tflite(const char *path, npr_bytes file) {
    return npr_is_tflite(file) || has_extension(path, ".tflite");
}

typedef struct {
    const char *path;
    npr_bytes file;
    npr_compile_request graph;
} translation;

static void translate_tflite(npr_call *call, void *data) {
    translation *job = data;
    char *title = npr_format(call, "%s", basename(job->path));
    npr_repair_utf8(title);
    job->graph = npr_read_tflite(call, job->file);
    job->graph.name = title;
}

/* Of a file that is no ONNX model. */
static cli_model model_in(npr_call *call, const cli_run *run, const char *path, npr_bytes file) {
    if (cli_value(run, OPT_DIM) || cli_value(run, OPT_SHAPE))
        npr_fail(call, NPR_MISUSE, "--dim and --shape are for a model whose name ends in .onnx");
    if (!is_tflite(path, file))
        return (cli_model){.text = file};
    translation job = {.path = path, .file = file};
    if (npr_try(call, translate_tflite, &job) != NPR_OK) {
        call->subject = NULL; /* the message has it already */
        npr_fail(call, call->status, "%s: %s", path, call->message);
    }
    return (cli_model){.graph = npr_copy(call, &job.graph, sizeof job.graph)};
}

cli_model cli_read_model(npr_call *call, const cli_run *run, const char *path) {
    if (cli_is_onnx(path))
        return (cli_model){.text = import(call, run, path, reserved_types(call))};
    return model_in(call, run, path, cli_read_file(call, path, NPR_MAX_JSON_BYTES));
}

static npr_bytes text_of(npr_call *call, cli_model model) {
    return model.graph ? npr_text_bytes(npr_graph_file(call, model.graph)) : model.text;
}

npr_bytes cli_read_graph(npr_call *call, const cli_run *run, const char *path) {
    return text_of(call, cli_read_model(call, run, path));
}

typedef struct {
    int file;
    void *bytes;
    size_t size;
} shared_memory;

static void release_memory(void *data) {
    const shared_memory *memory = data;
    if (memory->bytes != MAP_FAILED)
        munmap(memory->bytes, memory->size);
    close(memory->file);
}

/* The importer inherits a file in memory: the image, and after it the list that importer/onnx_import/image.py reads. */
npr_bytes cli_constant_image(npr_call *call, const cli_run *run, const char *path, const char *const *names,
                             const int64_t *offsets, size_t count, int64_t size) {
    npr_require_nonnegative(call, size, "the size of an image");
    npr_text list = {0};
    for (size_t i = 0; i < count; i++) {
        npr_text_format(call, &list, "%" PRId64 " ", offsets[i]);
        npr_text_add(call, &list, names[i], strlen(names[i]) + 1);
    }
    shared_memory *memory = NPR_NEW(call, shared_memory, 1);
    int first = memfd_create("constants", MFD_CLOEXEC); /* which may take the number of a closed standard stream */
    *memory = (shared_memory){fcntl(first, F_DUPFD, STDERR_FILENO + 1), MAP_FAILED,
                              (size_t)npr_add(call, size, (int64_t)list.count)};
    close(first);
    npr_defer(call, release_memory, memory);
    if (memory->size == 0)
        return (npr_bytes){"", 0};
    if (memory->file < 0 || ftruncate(memory->file, (off_t)memory->size) != 0 ||
        (memory->bytes = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->file, 0)) == MAP_FAILED)
        npr_fail(call, NPR_IO, "%s: cannot make an image of %" PRId64 " bytes: %s", path, size, strerror(errno));
    if (count > 0) {
        memcpy((char *)memory->bytes + size, list.items, list.count);
        import(call, run, path, npr_format(call, "--image=%d,%" PRId64, memory->file, size));
    }
    return (npr_bytes){memory->bytes, (size_t)size};
}

/* A pipe can be read only once, so the ONNX importer gets what it held as its standard input. */
static const char *readable_again(npr_call *call, const char *path, npr_bytes content) {
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return path;
    int copy = memfd_create("model", 0);
    if (copy < 0 || pwrite(copy, content.data, content.size, 0) != (ssize_t)content.size ||
        dup2(copy, STDIN_FILENO) < 0)
        npr_fail(call, NPR_IO, "%s: cannot keep a copy of it: %s", path, strerror(errno));
    return "-";
}

static npr_bytes graph_of_model(npr_call *call, const cli_run *run, const char *path) {
    if (cli_is_onnx(path))
        return cli_read_graph(call, run, path);
    npr_bytes file = cli_read_file(call, path, INT32_MAX);
    if (is_tflite(path, file))
        return text_of(call, model_in(call, run, path, file));
    return import(call, run, readable_again(call, path, file), reserved_types(call));
}

int cli_import(cli_run *run) {
    const char *output = cli_value(run, OPT_OUTPUT);
    cli_spare_input(run->setup, run->operands.items[0], output);
    npr_bytes graph = graph_of_model(run->setup, run, run->operands.items[0]);
    cli_write_files(run->setup, &(cli_file){output ? output : "-", graph}, 1);
    return EXIT_SUCCESS;
}
