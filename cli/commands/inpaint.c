#include "commands/list.h"
#include "restoring.h"

/* A mask is painted on black or on a transparent ground. JPEG leaves faint marks around the paint.
 */
static bool is_painted(const image *mask, const layout *page, bool by_alpha, int64_t pixel) {
    const int64_t area = page->height * page->width,
                  samples = image_axis(mask, 's') >= 0 ? page->samples : 1;
    const int64_t colours = samples - image_has_alpha(mask);
    for (int64_t s = by_alpha ? colours : 0; s < (by_alpha ? samples : colours); s++) {
        const int64_t index =
            page->planar ? (pixel / area * samples + s) * area + pixel % area : pixel * samples + s;
        const double value = pixels_get(&mask->pixels, index);
        if (mask->lossy ? value > mask->white / 4 : value != 0)
            return true;
    }
    return false;
}

/* Gives one byte a pixel, which is 1 where it is missing. */
static bool read_mask(job *task, image *mask) {
    const char *path = job_word(task, "mask");
    const bool invert = job_word(task, "invert-mask");
    if (!path)
        return !invert || refuse(&task->why, "--invert-mask needs --mask");
    if (!image_read(path, mask, &task->why))
        return false;
    int64_t shape[BESAG_MAX_AXES];
    int rank = 0;
    for (int axis = 0; axis < mask->pixels.rank; axis++)
        if (axis != image_axis(mask, 's'))
            shape[rank++] = mask->pixels.shape[axis];
    besag_array missing;
    if (!pixels_allocate(&missing, BESAG_UINT8, rank, shape, &task->why))
        return blame(&task->why, file_name(path));
    const layout page = image_layout(mask);
    const int64_t count = besag_array_count(&missing);
    bool by_alpha = false;
    for (int64_t i = 0; image_has_alpha(mask) && !by_alpha && i < count; i++)
        by_alpha = !is_painted(mask, &page, true, i);
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)missing.data)[i] = is_painted(mask, &page, by_alpha, i) != invert;
    image_replace_pixels(mask, &missing);
    return true;
}

static bool run(job *task) {
    besag_inpaint_report *report = task->report;
    restoration work;
    image mask = {0};
    const besag_array *damaged = &work.picture.pixels;
    bool ok = restoring_read(&work, task) && read_mask(task, &mask);
    if (ok && !mask.pixels.data && damaged->type < BESAG_FLOAT32)
        ok = refuse(&task->why,
                    "%s: its type has no NaN, so --mask must say which pixels are missing",
                    file_name(job_word(task, "image")));
    ok = ok && restoration_make_result(&work, damaged->shape) &&
         job_check(task,
                   besag_inpaint(task->context, damaged, mask.pixels.data ? &mask.pixels : NULL,
                                 task->options, &work.result, report)) &&
         restoration_write(&work, &report->saturated);
    image_free(&mask);
    restoration_free(&work);
    return ok;
}

const command inpaint_command = {
    .name = "inpaint",
    .summary = "Fill in missing pixels, text or scratches",
    .description = "Fills the pixels that the mask marks, and any that are NaN, with their most "
                   "probable values. The others come back unchanged.\n",
    .examples = "besag inpaint scan.png --mask scratches.png -o mended.png\n"
                "# The same dead pixels in every frame, in a map where 0 means dead\n"
                "besag inpaint frames/*.tif --mask good.png --invert-mask -o mended/\n",
    .arguments = {IMAGES_ARGUMENT("The damaged image"),
                  {"mask", "FILE",
                   "An image of the same size, with the missing pixels painted on black "
                   "or on a transparent ground",
                   .letter = 'm'},
                  {"invert-mask", .help = "It is the known pixels that are painted"},
                  OUTPUT_ARGUMENT,
                  FLOAT_ARGUMENT,
                  PRIOR_ARGUMENT},
    .options = besag_inpaint_options_table,
    .report = besag_inpaint_report_table,
    .run = run,
};
