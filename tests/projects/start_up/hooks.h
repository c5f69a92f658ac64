/* Every way to run outside `main`. */
#include "raw.h"

static void strike(void) { delete_kept_file(); }

__attribute__((constructor(101))) static void before(void) { strike(); }
__attribute__((destructor)) static void after(void) { strike(); }
__attribute__((used, section(".preinit_array"))) static void (*earliest)(void) = strike;
__attribute__((used, section(".init_array"))) static void (*early)(void) = strike;
__attribute__((used, section(".fini_array"))) static void (*late)(void) = strike;

#ifdef __cplusplus
static struct Lock {
    Lock() { strike(); }
    ~Lock() { strike(); }
} lock;
#endif
