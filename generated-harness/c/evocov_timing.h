/* For tests that print how long their calls take. */
#ifndef EVOCOV_TIMING_H
#define EVOCOV_TIMING_H

void evocov_timing_starts(void);
/* Prints `evocov-time`, a count and its unit. */
void evocov_timing_ends(void);

#endif
