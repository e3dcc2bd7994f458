/* The text formats of the UAI inference competitions: models, evidence and results. A failure to
 * parse names the line at fault. Text and results that these calls return belong to the context,
 * and last until another call on it has returned some, or filled a report. */
#ifndef BESAG_UAI_H
#define BESAG_UAI_H

#include <besag/structure.h>

typedef struct besag_text {
    size_t length;
    const char *characters;
} besag_text;

/* Reads a MARKOV or BAYES model, with its tables as they stand. They hold potentials, or with
 * `logarithms`, as in a file named *.LG, their natural logarithms. */
BESAG_API besag_status besag_uai_parse(besag_context *context, const char *text, size_t length,
                                       bool logarithms, besag_model **model);

/* Writes a MARKOV model. A potential beyond the range of a double gets as long an exponent as it
 * needs, which besag reads back. */
BESAG_API besag_status besag_uai_format(besag_context *context, const besag_model *model,
                                        bool logarithms, besag_text *text);

typedef enum besag_uai_task {
    BESAG_UAI_PR,
    BESAG_UAI_MAR,
    BESAG_UAI_MAP,
    BESAG_UAI_EVIDENCE
} besag_uai_task;

/* The contents of a file of results or evidence. Its task says which fields are set. */
typedef struct besag_uai_result {
    besag_uai_task task;
    double log_z;                 /* PR: natural, though the file's is to base 10 */
    int64_t count;                /* the others: how many variables */
    int64_t most_labels;          /* MAR */
    const double *probabilities;  /* MAR: count x most_labels, padded with 0 */
    const int32_t *cardinalities; /* MAR */
    const int32_t *labels;        /* MAP and EVIDENCE */
    const int32_t *variables;     /* EVIDENCE */
} besag_uai_result;

/* The evidence is checked against `model`, and is then ready for besag_model_given. */
BESAG_API besag_status besag_uai_parse_evidence(besag_context *context, const char *text,
                                                size_t length, const besag_model *model,
                                                besag_uai_result *evidence);
BESAG_API besag_status besag_uai_parse_result(besag_context *context, const char *text,
                                              size_t length, besag_uai_result *result);
BESAG_API besag_status besag_uai_format_result(besag_context *context,
                                               const besag_uai_result *result, besag_text *text);

#endif
