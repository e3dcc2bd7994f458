#include "commands/list.h"
#include "restoring.h"

static bool run(job *task) {
    besag_deblur_options *options = task->options;
    besag_deblur_report *report = task->report;
    restoration work;
    const bool ok =
        restoring_read(&work, task) && restoration_make_result(&work, work.picture.pixels.shape) &&
        job_check(task, besag_deblur(task->context, &work.picture.pixels, &work.kernel.pixels,
                                     options, &work.result, report)) &&
        restoration_write(&work, &report->saturated);
    restoration_free(&work);
    return ok;
}

const command deblur_command = {
    .name = "deblur",
    .summary = "Sharpen a blurred picture or stack",
    .description =
        "Finds the most probable sharp image behind a blurred one. The noise and the amount of "
        "smoothing are estimated from the data. The result has the input's size, units, bit "
        "depth and metadata.\n",
    .examples = "besag deblur photo.png --kernel blur.txt -o sharp.png\n"
                "# A microscope's stack, with its bright peaks kept\n"
                "besag deblur stack.tif --kernel psf.tif --float -o sharp.tif\n"
                "# Twice the smoothing, and a report of what was estimated\n"
                "besag deblur photo.jpg --kernel blur.png --strength 2 --json -o sharp.jpg\n",
    .arguments = {IMAGES_ARGUMENT("The blurred image"), KERNEL_ARGUMENT(true), OUTPUT_ARGUMENT,
                  FLOAT_ARGUMENT, PRIOR_ARGUMENT},
    .options = besag_deblur_options_table,
    .report = besag_deblur_report_table,
    .run = run,
};
