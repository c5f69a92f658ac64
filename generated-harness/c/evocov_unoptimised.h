/* Where evocov builds the code under test as the project optimises it, optimising the tests too
 * would only cost time. This applies to all that follows it, so it is the last thing before the tests. */
#ifdef EVOCOV_UNOPTIMISED_TESTS
#ifdef __clang__
#pragma clang optimize off
#else
#pragma GCC optimize("O0")
#endif
#endif
