/* What the timing programs share. Each prints one JSON object, for Bench.program in harness.py. */
#pragma once

#include <stdio.h>

#include <besag/context.h>

#include "failure.h"

/* Ends the program with the message, unless the step succeeded. */
void require(bool succeeded, const char *message);

/* The seconds of the quickest of several runs, by the rule of harness.py. */
double best_time(void (*run)(void *state), void *state);

/* A context whose working memory is counted: `peak_bytes` is the most that it has held at once. */
typedef struct metered_context {
    besag_context *context;
    size_t bytes, peak_bytes;
} metered_context;

void metered_context_open(metered_context *self);

/* Fills `options` with the table's defaults, and then from words such as "prior=qggmrf". The list
 * ends with NULL. */
void options_from_words(const besag_table *table, void *options, char **assignments);
