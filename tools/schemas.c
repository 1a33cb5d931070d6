/* Writes the JSON Schemas into a folder, from the tables that engine/io reads and writes by (see json/record.h). */
#include "json/record.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rules' own Lua writes trace events, so no table describes them. */
static const char trace_schema[] =
    "{'type':'array','description':'The decisions that the rules took, if an explanation was asked for.','items':"
    "{'type':'object','required':['decision','rule','file','line','facts','result','skipped'],'properties':"
    "{'decision':{'type':'string'},'op':{'type':'string'},'subject':{'type':'string'},'rule':{'type':'string'},"
    "'file':{'type':'string'},'line':{'type':'integer'},'when':{'type':['string','boolean']},"
    "'facts':{'type':'object'},'result':{'type':'object'},'skipped':{'type':'array','items':"
    "{'type':'object','required':['rule','file','line'],'properties':"
    "{'rule':{'type':'string'},'file':{'type':'string'},'line':{'type':'integer'},"
    "'when':{'type':['string','boolean']},'facts':{'type':'object'},'failed':{'type':'string'}},"
    "'additionalProperties':false}}},'additionalProperties':false}}";

static void require(bool holds, const char *problem, const char *subject) {
    if (holds)
        return;
    fprintf(stderr, "make_schemas: %s: %s\n", subject, problem);
    exit(EXIT_FAILURE);
}

static json_t *parse(const char *text) {
    char *copy = strdup(text);
    for (char *quote = copy; quote && (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);
    require(json != NULL, "is not JSON", text);
    free(copy);
    return json;
}

static json_t *record_schema(json_t *definitions, const npr_kind *kind);

/* A reference to the record, which enters the definitions under this name. */
static json_t *define(json_t *definitions, const char *name, const npr_kind *kind) {
    if (!json_object_get(definitions, name)) {
        json_object_set_new(definitions, name, json_null()); /* the record may hold itself */
        json_object_set_new(definitions, name, record_schema(definitions, kind));
    }
    return json_pack("{ss+}", "$ref", "#/$defs/", name);
}

static json_t *kind_schema(json_t *definitions, const npr_kind *kind) {
    if (kind == &npr_graph_json || kind == &npr_plan_json)
        return json_pack("{ss+}", "$ref", kind->name, ".schema.json");
    if (kind->shorthand)
        return json_pack("{s[oo]}", "oneOf", kind_schema(definitions, kind->shorthand),
                         define(definitions, kind->name, kind));
    if (kind->fields)
        return define(definitions, kind->name, kind);
    if (!kind->words)
        return parse(kind->schema);
    json_t *words = json_array();
    for (size_t i = 0; kind->words[i]; i++)
        json_array_append_new(words, json_string(kind->words[i]));
    return json_pack("{so}", "enum", words);
}

static json_t *field_schema(json_t *definitions, const npr_field *field) {
    bool whole = field->size == 0 || field->list || field->pointer || field->bit;
    require(whole || field->size == field->kind->size, "its member and its kind differ in size", field->key);
    json_t *schema =
        field->constant ? json_pack("{so}", "const", parse(field->constant)) : kind_schema(definitions, field->kind);
    if (field->schema)
        json_object_update_new(schema, parse(field->schema));
    if (field->list)
        schema = json_pack("{ssso}", "type", "array", "items", schema);
    if (field->least_items)
        json_object_set_new(schema, "minItems", json_integer(field->least_items));
    json_object_set_new(schema, "description", json_string(field->about));
    return schema;
}

static json_t *record_schema(json_t *definitions, const npr_kind *kind) {
    json_t *required = json_array();
    json_t *properties = json_object();
    for (const npr_field *field = kind->fields; field->key; field++) {
        if (field->required)
            json_array_append_new(required, json_string(field->key));
        json_object_set_new(properties, field->key, field_schema(definitions, field));
    }
    json_t *schema = json_pack("{sssososb}", "type", "object", "required", required, "properties", properties,
                               "additionalProperties", false);
    if (kind->schema)
        json_object_update_new(schema, parse(kind->schema));
    return schema;
}

/* What holds properties or definitions is spread over lines, so that each property has one. */
static void print(FILE *to, json_t *value, const char *key, int indent) {
    bool spread = strcmp(key, "$defs") == 0 || strcmp(key, "properties") == 0 || indent == 0 ||
                  json_object_get(value, "properties") ||
                  json_object_get(json_object_get(value, "items"), "properties");
    if (!spread || !json_is_object(value)) {
        json_dumpf(value, to, JSON_ENCODE_ANY);
        return;
    }
    const char *before = "{";
    json_t *member;
    json_object_foreach(value, key, member) {
        fprintf(to, "%s\n%*s\"%s\": ", before, indent + 2, "", key);
        print(to, member, key, indent + 2);
        before = ",";
    }
    fprintf(to, "\n%*s}", indent, "");
}

static void write_schema(const char *folder, const char *name, const char *title, json_t *body, json_t *definitions) {
    json_t *schema =
        json_pack("{ssssss}", "$schema", "https://json-schema.org/draft/2020-12/schema", "$id", name, "title", title);
    json_object_set_new(schema, "$comment",
                        json_string("Generated from engine/io by the build target update_schemas."));
    json_object_update_new(schema, body);
    json_object_set_new(schema, "$defs", definitions);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    require(file != NULL, "cannot be written", path);
    print(file, schema, "", 0);
    require(fputc('\n', file) != EOF && fclose(file) == 0, "cannot be written", path);
    json_decref(schema);
}

static void write_record(const char *folder, const char *name, const char *title, const npr_kind *kind) {
    json_t *definitions = json_object();
    write_schema(folder, name, title, record_schema(definitions, kind), definitions);
}

static json_t *properties_of(json_t *definitions, const char *name) {
    return json_object_get(json_object_get(definitions, name), "properties");
}

static json_t *define_result(json_t *definitions, const char *name, const npr_kind *kind) {
    json_t *reference = define(definitions, name, kind);
    json_object_set_new(properties_of(definitions, name), "trace", parse("{'$ref':'#/$defs/trace'}"));
    return reference;
}

int main(int argc, char **argv) {
    require(argc == 2, "make_schemas FOLDER", "usage");
    write_record(argv[1], "graph.schema.json", "A graph for npurules compile", &npr_graph_json);
    write_record(argv[1], "plan.schema.json", "plan.json, as npurules compile writes it", &npr_plan_json);

    json_t *requests = json_array(), *request_definitions = json_object();
    json_t *results = json_array(), *result_definitions = json_object();
    json_array_append_new(results, define_result(result_definitions, "error", &npr_error_json));
    for (const npr_eval_op *const *op = npr_eval_ops; *op; op++) {
        json_array_append_new(requests, define(request_definitions, (*op)->name, (*op)->request));
        json_array_append_new(results, define_result(result_definitions, (*op)->name, (*op)->result));
    }
    json_t *codes = json_array();
    for (npr_status status = NPR_OK + 1; strcmp(npr_status_name(status), "unknown") != 0; status++)
        json_array_append_new(codes, json_string(npr_status_name(status)));
    json_object_set_new(json_object_get(properties_of(result_definitions, "fault"), "code"), "enum", codes);
    json_object_set_new(result_definitions, "trace", parse(trace_schema));
    write_schema(argv[1], "request.schema.json", "A request to npurules eval", json_pack("{so}", "oneOf", requests),
                 request_definitions);
    write_schema(argv[1], "result.schema.json", "A result of npurules eval", json_pack("{so}", "oneOf", results),
                 result_definitions);
    return EXIT_SUCCESS;
}
