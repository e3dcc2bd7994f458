/* Gives the UAI readers any bytes. A model that is accepted must be written, read back and solved.
 */
#include <besag/besag.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void must_explain(const besag_context *context, besag_status status) {
    if (status != BESAG_OK && !besag_message(context)[0])
        abort();
}

static void exercise(besag_context *context, const besag_model *model, bool logarithms) {
    besag_text text;
    besag_model *again = NULL;
    if (besag_uai_format(context, model, logarithms, &text) == BESAG_OK &&
        besag_uai_parse(context, text.characters, text.length, logarithms, &again) == BESAG_INVALID)
        abort();
    besag_model_free(again);
    besag_marginals_options options;
    besag_marginals_defaults(&options, sizeof options);
    options.seconds = 0.01;
    must_explain(context, besag_marginals(context, model, &options, NULL, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char small[] = "MARKOV 3 2 1 300 0";
    const char *text = (const char *)data;
    besag_context *context = besag_context_new();
    besag_model *model;
    for (int logarithms = 0; logarithms < 2; logarithms++) {
        must_explain(context, besag_uai_parse(context, text, size, logarithms, &model));
        if (model)
            exercise(context, model, logarithms);
        besag_model_free(model);
    }
    besag_uai_result result;
    must_explain(context, besag_uai_parse_result(context, text, size, &result));
    if (besag_uai_parse(context, small, sizeof small - 1, false, &model) != BESAG_OK)
        abort();
    must_explain(context, besag_uai_parse_evidence(context, text, size, model, &result));
    besag_model_free(model);
    besag_context_free(context);
    return 0;
}
