#include "engine/formats/metadata/xml.h"

#include <expat.h>
#include <string.h>

enum { FEED_BYTES = 1 << 24, DEEPEST = 256 };

typedef struct {
    XML_Parser parser;
    const gp_xml_handlers *handlers;
    void *context;
    int depth;
    bool exhausted;
    const char *refusal;
} parse_state;

static void stop(parse_state *state, const char *refusal) {
    state->refusal = refusal;
    state->exhausted = !refusal;
    XML_StopParser(state->parser, XML_FALSE);
}

static void on_start(void *data, const char *name, const char **attributes) {
    parse_state *state = data;
    const char *colon = strrchr(name, ':');
    if (state->depth == DEEPEST)
        stop(state, "it nests too deeply");
    else if (!state->handlers->element(state->context, state->depth, colon ? colon + 1 : name,
                                       attributes))
        stop(state, NULL);
    state->depth++;
}

static void on_end(void *data, const char *name) {
    (void)name;
    ((parse_state *)data)->depth--;
}

static void on_text(void *data, const char *text, int length) {
    parse_state *state = data;
    if (!state->handlers->text(state->context, state->depth - 1, text, (size_t)length))
        stop(state, NULL);
}

/* Only a document type's internal subset can declare entities, which may expand without bound. */
static void on_doctype(void *data, const char *name, const char *system_id, const char *public_id,
                       int has_subset) {
    (void)name, (void)system_id, (void)public_id;
    if (has_subset)
        stop(data, "it declares a document type");
}

static bool feed(XML_Parser parser, const char *text) {
    for (size_t left = strlen(text);; left -= FEED_BYTES, text += FEED_BYTES) {
        bool last = left <= FEED_BYTES;
        if (XML_Parse(parser, text, last ? (int)left : FEED_BYTES, last) != XML_STATUS_OK)
            return false;
        if (last)
            return true;
    }
}

bool gp_xml_parse(const char *text, const gp_xml_handlers *handlers, void *context,
                  gp_error *error) {
    parse_state state = {XML_ParserCreate("UTF-8"), handlers, context};
    if (!state.parser)
        return gp_fail_memory(error);
    XML_SetUserData(state.parser, &state);
    XML_SetElementHandler(state.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(state.parser, on_doctype);
    if (handlers->text)
        XML_SetCharacterDataHandler(state.parser, on_text);
    bool ok = feed(state.parser, text + strspn(text, " \t\r\n"));
    enum XML_Error fault = XML_GetErrorCode(state.parser);
    if (state.exhausted || fault == XML_ERROR_NO_MEMORY)
        ok = gp_fail_memory(error);
    else if (!ok)
        gp_fail(error, GP_INVALID, "line %lu: %s",
                (unsigned long)XML_GetCurrentLineNumber(state.parser),
                state.refusal ? state.refusal : XML_ErrorString(fault));
    XML_ParserFree(state.parser);
    return ok;
}

const char *gp_xml_attribute(const char **attributes, const char *name) {
    for (; attributes[0]; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return NULL;
}
