/* JSON Schema, draft 7. It is for editors: it takes the usual spelling of every value, and a
 * mention of a graph parameter in place of any. Rules between parameters or nodes are beyond it. */
#include "engine/graph/numbers.h"

#include "engine/base/json.h"
#include "engine/graph/reference.h"
#include "engine/graph/types.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <string.h>

/* The text below has ' for ", which put() turns back. */
#define NAME "[A-Za-z_][A-Za-z0-9_]*"
#define DECIMAL "([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
#define REF(name) "{'$ref':'#/definitions/" name "'}"
#define OR_MENTION "," REF("mention") "]}"
#define LIST_OF "{'type':'array','minItems':1,'items':"

static const char head[] =
    "{'$schema':'http://json-schema.org/draft-07/schema#','title':'gpipe graph',"
    "'type':'object','required':['nodes'],'additionalProperties':false,'properties':{"
    "'version':{'description':'The version of the graph format.','const':1},"
    "'description':{'description':'What the graph is for.','type':['string','number','null']},"
    "'params':{'description':'Defaults for $name, which name=value on the command line overrides. "
    "A parameter with no default is required.',"
    "'type':['object','null'],'propertyNames':" REF(
        "name") "},"
                "'nodes':{'description':'The nodes by id, in any "
                "order.','type':'object','minProperties':1,"
                "'propertyNames':" REF("name") ",'additionalProperties':" REF(
                    "node") "}},"
                            "'definitions':{"
                            "'name':{'type':'string','pattern':'^" NAME "$'},"
                            "'mention':{'type':'string','pattern':'[$][{]?[A-Za-z_]'},"
                            "'id':{'anyOf':[" REF("name") OR_MENTION
    ","
    "'numeral':{'type':'string','pattern':'^[-+]?" DECIMAL "$'},"
    "'measure':{'type':'string','pattern':'^" DECIMAL "\\\\s*(px|[unm\\u00b5\\u03bc]m|microns?)$'},"
    "'range':{'type':'string','pattern':'^[0-9 ]*:[0-9 ]*(:[0-9 ]*)?$'},"
    "'axes':{'anyOf':[{'type':'string','pattern':'^[" GP_AXIS_LETTERS "]+$'}" OR_MENTION;

static void put(gp_text *out, const char *text) {
    for (; *text; text++)
        gp_text_add(out, *text == '\'' ? "\"" : text, 1);
}

static void put_limit(gp_text *out, const char *key, double value) {
    if (!isfinite(value))
        return;
    gp_text_printf(out, ",\"%s\":", key);
    gp_json_digits(out, value);
}

/* A numeral is there because YAML 1.1 takes 1e-3 for a string. */
static void put_number(gp_text *out, const gp_param *param) {
    gp_limits limits = gp_limits_of(param);
    put(out, limits.whole ? "{'anyOf':[{'type':'integer'" : "{'anyOf':[{'type':'number'");
    put_limit(out, "minimum", limits.min);
    put_limit(out, "maximum", limits.max);
    put(out, limits.odd ? ",'not':{'multipleOf':2}}" : "}");
    put(out, param->kind == GP_PARAM_EXTENT ? "," REF("measure") : "");
    put(out, "," REF("numeral") OR_MENTION);
}

static void put_list(gp_text *out, const gp_param *param, int depth) {
    for (int i = 0; i < depth; i++)
        put(out, "{'anyOf':[" LIST_OF);
    put_number(out, param);
    for (int i = 0; i < depth; i++)
        put(out, "}" OR_MENTION);
}

static void put_map(gp_text *out, const gp_param *param, const char *const *keys) {
    put(out, "{'type':'object','minProperties':1,'additionalProperties':false,'properties':{");
    for (int i = 0; keys[i]; i++) {
        gp_text_printf(out, "%s\"%s\":", i ? "," : "", keys[i]);
        put_number(out, param);
    }
    put(out, "}}");
}

/* YAML reads a choice named true or false as a boolean. */
static void put_choices(gp_text *out, const char *const *choices) {
    put(out, "{'enum':[");
    for (int i = 0; choices[i]; i++) {
        gp_text_printf(out, "%s\"%s\"", i ? "," : "", choices[i]);
        if (!strcmp(choices[i], "true") || !strcmp(choices[i], "false"))
            gp_text_printf(out, ",%s", choices[i]);
    }
    put(out, "]}");
}

/* The alternatives of an anyOf. */
static void put_forms(gp_text *out, const gp_param *param) {
    switch (param->kind) {
    case GP_PARAM_INPUT:
        put(out, REF("name"));
        break;
    case GP_PARAM_INPUTS:
        put(out, REF("name") "," LIST_OF REF("id") "}");
        break;
    case GP_PARAM_INT:
    case GP_PARAM_NUMBER:
        put_number(out, param);
        break;
    case GP_PARAM_BOOL:
        put(out, "{'type':'boolean'}");
        break;
    case GP_PARAM_CHOICE:
        put_choices(out, param->choices);
        break;
    case GP_PARAM_TEXT:
    case GP_PARAM_PATH:
    case GP_PARAM_EXPR:
        put(out, "{'type':['string','number'],'minLength':1}");
        break;
    case GP_PARAM_EXTENT:
        put_number(out, param);
        put(out, ",");
        put_map(out, param, (const char *const[]){"xy", "x", "y", "z", NULL});
        break;
    case GP_PARAM_NUMBERS:
    case GP_PARAM_MATRIX:
        put_list(out, param, param->kind == GP_PARAM_MATRIX ? 2 : 1);
        break;
    case GP_PARAM_INDICES:
        put_number(out, param);
        put(out, "," REF("range") ",");
        put_list(out, param, 1);
        break;
    case GP_PARAM_AXES:
        put(out, REF("axes") "," LIST_OF REF("axes") "}");
        break;
    case GP_PARAM_SIZES:
        put_map(out, param, (const char *const[]){"t", "z", "c", NULL});
        break;
    }
}

static void put_param(gp_text *out, const gp_param *param) {
    gp_text description = {0};
    gp_text_puts(&description, param->help);
    if (param->fallback)
        gp_text_printf(&description, " Default: %s.", param->fallback);
    gp_text_printf(out, ",\"%s\":{\"description\":", param->name);
    gp_json_quote(out, gp_text_string(&description));
    put(out, ",'anyOf':[");
    put_forms(out, param);
    put(out, OR_MENTION);
    out->failed |= description.failed;
    gp_text_free(&description);
}

static void put_type(gp_text *out, const gp_node_type *type) {
    put(out, "{'if':{'required':['op'],'properties':{'op':{'const':");
    gp_json_quote(out, type->name);
    put(out, "}}},'then':{'additionalProperties':false,'required':['op'");
    for (const gp_param *param = type->params; param->name; param++)
        if (gp_param_is_required(param))
            gp_text_printf(out, ",\"%s\"", param->name);
    put(out, "],'properties':{'op':{'description':");
    gp_json_quote(out, type->rules);
    put(out, "}");
    for (const gp_param *param = type->params; param->name; param++)
        put_param(out, param);
    put(out, "}}}");
}

static void put_schema(gp_text *out) {
    put(out, head);
    put(out, ",'node':{'type':'object','required':['op'],'properties':{'op':{'anyOf':[");
    for (int i = 0; gp_node_types[i]; i++) {
        gp_text_printf(out, "%s{\"const\":\"%s\",\"description\":", i ? "," : "",
                       gp_node_types[i]->name);
        gp_json_quote(out, gp_node_types[i]->summary);
        put(out, "}");
    }
    put(out, OR_MENTION "},'allOf':[");
    for (int i = 0; gp_node_types[i]; i++) {
        put(out, i ? "," : "");
        put_type(out, gp_node_types[i]);
    }
    put(out, "]}}}");
}

void gp_reference_schema(gp_text *out) {
    gp_text compact = {0};
    put_schema(&compact);
    cJSON *schema = compact.failed ? NULL : cJSON_Parse(compact.data);
    char *indented = schema ? cJSON_Print(schema) : NULL;
    if (indented)
        gp_text_printf(out, "%s\n", indented);
    else
        out->failed = true;
    cJSON_free(indented);
    cJSON_Delete(schema);
    gp_text_free(&compact);
}
