/* The model of fts for large files. */
#define _GNU_SOURCE 1
#define BITS(before, after) before##64##after
#include "evocov_fts.h"
