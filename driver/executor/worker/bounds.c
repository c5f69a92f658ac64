/* Linked first after the code under test, so these are where its variables end. */
char evocov_data_end = 1, evocov_bss_end;
