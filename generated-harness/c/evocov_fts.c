/* The model of fts. */
#define _GNU_SOURCE 1
#define BITS(before, after) before##after
#include "evocov_fts.h"
