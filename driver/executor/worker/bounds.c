/* Linked first after the code under test, so these are where its variables end. Each starts a line. */
__attribute__((aligned(64))) char evocov_data_end = 1, evocov_bss_end;
