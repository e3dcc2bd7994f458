/* The result of besag_uncertainty. */
#pragma once

#include "tasks/restore/workshop.h"

/* Samples around the workshop's solution, and writes each pixel's standard deviation. */
besag_status spread_store(workshop *self, piece *job);
