/* Restoration problems with known answers, drawn at random from clean pictures. */
#pragma once

#include "continuous/priors/learned.h"
#include "signal/stencil.h"
#include "signal/volume.h"

/* A grey picture, or a stack of them, or three colours. */
typedef struct clean_picture {
    volume colours[COLOURS];
    bool is_colour;
    double span; /* its range of values, which stands for black to white */
} clean_picture;

typedef struct lesson {
    stencil truth;       /* in units of the noise, with a mean of zero */
    stencil kernel;      /* a single point if there is no blur */
    bool *hidden;        /* for inpainting, which has no noise; otherwise NULL */
    double surroundings; /* the detail of other patches of its picture, over its own */
    bool colour_difference;
} lesson;

enum { SMALLEST_PICTURE = 32 };

/* The same key gives the same lesson. Failure shows in the arena. */
lesson lesson_draw(arena *memory, const clean_picture *pictures, int64_t count, uint64_t key);
