/* Kernels from files, in the shape that the library wants. */
#pragma once

#include "command.h"
#include "images/image.h"

/* Reads one kernel for `picture`, or one for each channel. A file's colours or channels become the
 * first axis, unless they are all equal. Kernels of different sizes are padded about their centres.
 */
bool kernel_read(words paths, const image *picture, image *kernel, failure *why);
