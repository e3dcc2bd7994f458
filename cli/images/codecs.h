/* The formats one by one. A reader gets a whole file that begins as its format does. A writer gets
 * an image that fits its format. */
#pragma once

#include "images/image.h"

typedef bool image_reader(bytes file, image *picture, failure *why);
typedef bool image_writer(FILE *stream, const image *picture, failure *why);

image_reader read_png, read_jpeg, read_tiff, read_pnm, read_pfm, read_npy, read_text;
image_writer write_png, write_jpeg, write_tiff, write_pnm, write_pfm, write_npy, write_text,
    write_csv;

#define refuse_truncated(why) refuse(why, "the file is truncated")
