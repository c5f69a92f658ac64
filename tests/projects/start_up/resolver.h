/* The loader calls this resolver before anything else. */
#include "raw.h"

static int one(void) { return 1; }
static int (*choose(void))(void) { return delete_kept_file(), one; }
int chosen(void) __attribute__((ifunc("choose")));
int (*keep_chosen)(void) = chosen;
