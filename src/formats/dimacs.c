/* The DIMACS max-flow format, one statement on each line:
 *
 *     c any comment
 *     p max NODES ARCS
 *     n NODE s
 *     n NODE t
 *     a TAIL HEAD CAPACITY
 *
 * Letter case, line ends, blank lines, and a title above the problem line make no difference, nor
 * do commas and semicolons between the fields. */
#include <besag/maxflow.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/integers.h"
#include "base/keeper.h"
#include "base/watch.h"

enum { MOST_FIELDS = 5, LONGEST_NUMBER = 400, SHOWN = 40 };

typedef struct word {
    const char *text;
    size_t length;
} word;

typedef struct parsed_network {
    kept life;
    besag_network network;
} parsed_network;

typedef struct parser {
    besag_context *context;
    arena *memory;
    const char *next, *end;
    int64_t line;
    word fields[MOST_FIELDS];
    int count; /* of the fields, up to MOST_FIELDS */

    besag_network *network;
    int64_t nodes, arcs, arcs_read; /* the first two as declared; -1 before the problem line */
    int32_t *tails, *heads;
    double *capacities;
} parser;

#define COMPLAIN(self, status, format, ...) \
    fail((self)->context, status, "line %" PRId64 ": " format, (self)->line, __VA_ARGS__)
#define QUOTED(field) (int)min64((int64_t)(field).length, SHOWN), (field).text

static bool is_separator(char c) {
    return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '\f' || c == '\x1a';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* `lower` is in lower case. The C library's comparison would depend on the locale. */
static bool says(word field, const char *lower) {
    if (field.length != strlen(lower))
        return false;
    for (size_t i = 0; i < field.length; i++)
        if ((field.text[i] | 0x20) != lower[i])
            return false;
    return true;
}

/* Splits the next line, up to any comment. */
static void read_line(parser *self) {
    const char *at = self->next;
    bool in_comment = false;
    self->line++;
    self->count = 0;
    while (at < self->end && *at != '\n' && *at != '\r') {
        word field = {at, 0};
        while (at < self->end && *at != '\n' && *at != '\r' && !is_separator(*at))
            at++;
        field.length = (size_t)(at - field.text);
        if (field.length == 0) {
            at++;
            continue;
        }
        const char first = field.text[0];
        in_comment = in_comment || first == '#' || first == '%' || says(field, "c") ||
                     (self->count == 0 && (first | 0x20) == 'c');
        if (!in_comment && self->count < MOST_FIELDS)
            self->fields[self->count++] = field;
    }
    const bool two = self->end - at >= 2 && at[0] == '\r' && at[1] == '\n';
    self->next = at == self->end ? at : at + 1 + two;
}

/* The decimal point is moved into the exponent, since strtod expects the locale's. NaN if the word
 * is not a number. */
static double number_in(word field) {
    const char *at = field.text + (field.text[0] == '+'), *end = field.text + field.length;
    double whole = 0;
    const char *digit = at;
    for (; digit < end && is_digit(*digit); digit++)
        whole = 10 * whole + (*digit - '0');
    if (digit == end && digit > at && whole < 0x1p53)
        return whole;
    if (says(field, "inf") || says(field, "infinity"))
        return INFINITY;
    if (field.length > LONGEST_NUMBER)
        return NAN;
    char text[LONGEST_NUMBER + 32], *stop;
    int length = 0, digits = 0, decimals = -1;
    if (at < end && *at == '-')
        text[length++] = *at++;
    for (; at < end && (is_digit(*at) || (*at == '.' && decimals < 0)); at++) {
        decimals += *at == '.' || decimals >= 0;
        if (*at != '.')
            text[length++] = *at, digits++;
    }
    int64_t exponent = 0;
    if (end - at >= 2 && (*at | 0x20) == 'e') {
        snprintf(text + length, sizeof text - (size_t)length, "%.*s", (int)(end - at - 1), at + 1);
        exponent = clamp64(strtol(text + length, &stop, 10), -9999, 9999);
        at = *stop ? at : end;
    }
    snprintf(text + length, sizeof text - (size_t)length, "e%" PRId64,
             exponent - max64(decimals, 0));
    return digits > 0 && at == end ? strtod(text, NULL) : NAN;
}

static besag_status read_whole(parser *self, word field, const char *what, int64_t lowest,
                               int64_t highest, int64_t *result) {
    const double value = number_in(field);
    if (!(value >= (double)lowest && value <= (double)highest && value == floor(value)))
        return COMPLAIN(self, BESAG_INVALID,
                        "%s is \"%.*s\", but must be from %" PRId64 " to %" PRId64, what,
                        QUOTED(field), lowest, highest);
    *result = (int64_t)value;
    return BESAG_OK;
}

/* Nodes past the highest one that is named take no memory. */
static besag_status read_node(parser *self, word field, int64_t *node) {
    TRY(read_whole(self, field, "the node", 1, self->nodes, node));
    self->network->nodes = max64(self->network->nodes, (*node)--);
    return BESAG_OK;
}

static besag_status expect_fields(parser *self, int count, const char *form) {
    if (self->count == count)
        return BESAG_OK;
    return COMPLAIN(self, BESAG_INVALID, "there are too %s fields for \"%s\"%s",
                    self->count < count ? "few" : "many", form,
                    self->count < count ? "" : "; a number has no comma or space in it");
}

static besag_status read_problem(parser *self) {
    if (self->nodes >= 0)
        return COMPLAIN(self, BESAG_INVALID, "%s", "this is a second problem line");
    if (self->count > 1 && !says(self->fields[1], "max"))
        return COMPLAIN(self, BESAG_INVALID, "the problem is \"%.*s\", but must be \"max\"",
                        QUOTED(self->fields[1]));
    TRY(expect_fields(self, 4, "p max NODES ARCS"));
    TRY(read_whole(self, self->fields[2], "the number of nodes", 2, BESAG_MAX_VARIABLES,
                   &self->nodes));
    TRY(read_whole(self, self->fields[3], "the number of arcs", 0, BESAG_MAX_EDGES, &self->arcs));
    /* An arc takes at least 8 bytes of text with its line end, whatever the line declares. */
    const int64_t room = min64(self->arcs, (self->end - self->next) / 8 + 1);
    self->tails = arena_take(self->memory, room, sizeof *self->tails);
    self->heads = arena_take(self->memory, room, sizeof *self->heads);
    self->capacities = arena_take(self->memory, room, sizeof *self->capacities);
    return self->memory->status;
}

static besag_status read_terminal(parser *self) {
    TRY(expect_fields(self, 3, "n NODE s|t"));
    const bool is_source = says(self->fields[2], "s");
    if (!is_source && !says(self->fields[2], "t"))
        return COMPLAIN(self, BESAG_INVALID, "the node is marked \"%.*s\", but must be s or t",
                        QUOTED(self->fields[2]));
    besag_network *network = self->network;
    int64_t node, *terminal = is_source ? &network->source : &network->sink;
    TRY(read_node(self, self->fields[1], &node));
    if (*terminal >= 0 && *terminal != node)
        return COMPLAIN(self, BESAG_INVALID, "this is a second %s", is_source ? "source" : "sink");
    *terminal = node;
    if (network->source == network->sink)
        return COMPLAIN(self, BESAG_INVALID, "%s", "the source and the sink are the same node");
    return BESAG_OK;
}

static besag_status read_arc(parser *self) {
    TRY(expect_fields(self, 4, "a TAIL HEAD CAPACITY"));
    if (self->arcs_read == self->arcs)
        return COMPLAIN(self, BESAG_INVALID, "the problem line declares only %" PRId64 " arcs",
                        self->arcs);
    int64_t tail, head;
    TRY(read_node(self, self->fields[1], &tail));
    TRY(read_node(self, self->fields[2], &head));
    const double capacity = number_in(self->fields[3]);
    if (!(capacity >= 0))
        return COMPLAIN(self, BESAG_INVALID,
                        "the capacity is \"%.*s\", but must be a number of at least 0",
                        QUOTED(self->fields[3]));
    self->tails[self->arcs_read] = (int32_t)tail;
    self->heads[self->arcs_read] = (int32_t)head;
    self->capacities[self->arcs_read++] = capacity;
    return BESAG_OK;
}

static besag_status read_statement(parser *self) {
    const word kind = self->fields[0];
    const bool is_arc = says(kind, "a"), is_terminal = says(kind, "n");
    if (says(kind, "p"))
        return read_problem(self);
    if (self->nodes < 0) {
        if ((is_arc || is_terminal) && self->count > 2 && is_digit(self->fields[1].text[0]))
            return COMPLAIN(self, BESAG_INVALID, "%s",
                            "the line \"p max NODES ARCS\" must come before this");
        return BESAG_OK;
    }
    if (!is_arc && !is_terminal)
        return COMPLAIN(self, BESAG_INVALID, "\"%.*s\" is not c, p, n or a", QUOTED(kind));
    return is_arc ? read_arc(self) : read_terminal(self);
}

static besag_status parse(parser *self) {
    besag_network *network = self->network;
    network->source = network->sink = -1;
    if (self->end - self->next >= 3 && memcmp(self->next, "\xef\xbb\xbf", 3) == 0)
        self->next += 3;
    if (memchr(self->next, 0, (size_t)(self->end - self->next)))
        return fail(self->context, BESAG_INVALID,
                    "this is not plain text; unpack it, or save it as UTF-8");
    for (watch guard = watch_on(self->context); self->next < self->end;) {
        read_line(self);
        if (self->count > 0)
            TRY(read_statement(self));
        TRY(watch_step(&guard, 16));
    }
    if (self->nodes < 0)
        return fail(self->context, BESAG_INVALID, "there is no line \"p max NODES ARCS\"");
    if (self->arcs_read < self->arcs)
        return COMPLAIN(self, BESAG_INVALID,
                        "the text ends after %" PRId64 " of its %" PRId64 " arcs", self->arcs_read,
                        self->arcs);
    if (network->source < 0 || network->sink < 0)
        return fail(self->context, BESAG_INVALID, "there is no line \"n NODE %s\"",
                    network->source < 0 ? "s" : "t");
    network->tails = besag_array_view(self->tails, BESAG_INT32, 1, &self->arcs);
    network->heads = besag_array_view(self->heads, BESAG_INT32, 1, &self->arcs);
    network->capacities = besag_array_view(self->capacities, BESAG_FLOAT64, 1, &self->arcs);
    return progress_end(self->context);
}

besag_status besag_dimacs_parse(besag_context *context, const char *text, size_t length,
                                besag_network **network) {
    TRY(progress_begin(context));
    if (!text || !network)
        return fail(context, BESAG_INVALID, "%s is missing", text ? "network" : "text");
    *network = NULL;
    parsed_network *result = kept_new(context, sizeof *result);
    if (!result)
        return BESAG_LIMIT;
    parser self = {
        kept_enter(&result->life, context), &result->life.memory, text,      text + length,
        .network = &result->network,        .nodes = -1,          .arcs = -1};
    const besag_status status = kept_leave(&result->life, context, parse(&self));
    if (status == BESAG_OK)
        *network = &result->network;
    else
        kept_free(&result->life);
    return status;
}

void besag_dimacs_free(besag_network *network) {
    if (network)
        kept_free((kept *)((char *)network - offsetof(parsed_network, network)));
}
