/* besag: Markov random fields for restoring and labelling images. This includes every area. */
#ifndef BESAG_H
#define BESAG_H

#include <besag/restore.h>

#endif
