/* What generated tests of C++ use besides GoogleTest's own macros. */
#ifndef EVOCOV_GTEST_H
#define EVOCOV_GTEST_H

/* The unit may have left its own packing on. */
#pragma pack()

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "evocov_script.h"

extern "C" {
#include "evocov_digests.h"
#include "evocov_environment.h"
#include "evocov_fake_libc.h"
#include "evocov_timing.h"

extern unsigned evocov_all_stub_calls;
void evocov_copy(volatile void *, const volatile void *, evocov_size);
void evocov_fail_only(unsigned long long);
void evocov_fail_allocation_in_call(unsigned);
void evocov_allow_allocations(void);
void evocov_add_script(unsigned, const void *, evocov_size, evocov_size);
const char *evocov_call_text(const char *, const __INT64_TYPE__ *);
void evocov_assert_call(const char *, const char *, int);
void evocov_assert_long_double(long double, long double, int, int);
int evocov_was_freed(const volatile void *);
void *evocov_expect_trap(const char *, int, int);
__attribute__((__returns_twice__)) int evocov_setjmp(void *) __asm__("setjmp");
/* It ends the test, and no destructor runs. Given 0 to pass, 1 to fail or 2 to skip, with a line and a message. */
__attribute__((__noreturn__)) void evocov_leave(int, int, const char *);
}

#ifndef NAN
#define NAN __builtin_nanf("")
#endif
#ifndef INFINITY
#define INFINITY __builtin_inff()
#endif

/* As in `NEW_ON_HEAP int[2]{}`: an object that the code under test may `delete` or `free`. */
#define NEW_ON_HEAP ::new (evocov::TestHeap())
#define EXPECT_FREED(object) EXPECT_TRUE(evocov_was_freed(object))
/* Sets the start of a character array, without adding a terminator. */
#define SET_TEXT(array, literal) evocov_copy(array, literal, sizeof(literal) - 1)
/* The stream of fake_libc.files[descriptor]. */
#define FAKE_FILE(descriptor) reinterpret_cast<struct _IO_FILE *>(&fake_libc.files[descriptor])
/* Of the allocations from here on, counted from 1, these fail: `new` throws, and `malloc` returns null. */
#define FAIL_ALLOCATIONS(...) evocov_fail_only(evocov::bits(__VA_ARGS__))
/* The same for one of them. How many allocations a call makes is no behaviour, so if it no longer
 * makes that one, the test is ignored. */
#define FAIL_ALLOCATION_IN_CALL(n) evocov_fail_allocation_in_call(n)
#define ALLOW_ALLOCATIONS() evocov_allow_allocations()
/* All that is allocated from here on has been freed once the variables that follow are destroyed. */
#define EXPECT_NO_LEAKS_AT_END() evocov::LeakCheck evocov_leak_check(__LINE__)

#define DECLARE_STUB(name) extern "C" struct evocov_stub evocov_script_##name
/* What a stub returns on successive calls. The last value repeats; without any it returns 0. */
#define STUB_RETURNS(name, type, ...) \
    __typeof__(type) evocov_results_##name[] = { __VA_ARGS__ }; \
    evocov_add_script(evocov_script_##name.evocov_channel, evocov_results_##name, sizeof(type), sizeof evocov_results_##name)
/* What a stub copies to where a parameter, counted from 1, points on its next call. The last repeats. */
#define STUB_WRITES(name, parameter, object) \
    evocov_add_script(evocov_script_##name.evocov_channel + (parameter), &(object), sizeof(object), sizeof(object))
#define STUB_WRITES_NOTHING(name, parameter) evocov_add_script(evocov_script_##name.evocov_channel + (parameter), nullptr, 0, 0)
#define STUB_CALLS(name) (evocov_script_##name.evocov_calls)
#define ALL_STUB_CALLS() evocov_all_stub_calls
/* The text of a call, with these constants in place of its arguments %d. */
#define CALL_TEXT(...) evocov::call_text(__VA_ARGS__)
/* The nth call to any stub, counted from 1, as text in which ? is any value. */
#define EXPECT_STUB_CALL(n, text) evocov_assert_call(text, evocov_call_log.evocov_text[(n) - 1], __LINE__)

/* See evocov_digests.h. Floating-point values have a tolerance of a few ULPs, as in GoogleTest's own macros. */
#define EXPECT_DIGEST(expected) TEST_ASSERT_LIBM_DIGEST(expected)
#define EXPECT_CALLS_DIGEST(expected) TEST_ASSERT_CALLS_DIGEST(expected)
#define EXPECT_LONG_DOUBLE_EQ(actual, expected) evocov_assert_long_double(expected, actual, 1, __LINE__)
#define EXPECT_NAN(value) EXPECT_TRUE(__builtin_isnan(value))
#define SKIP_TEST(reason) evocov_leave(2, __LINE__, reason)

#define EXPECT_THROW_MESSAGE(statement, type, message) \
    EXPECT_THROW(try { statement; ALLOW_ALLOCATIONS(); } catch (const type &error) { ALLOW_ALLOCATIONS(); EXPECT_STREQ(error.what(), message); throw; }, type)

/* The statement ends in "assert", "abort", "exit" or the like. */
#define EXPECT_TRAP(statement, trap, status) \
    do { \
        if (evocov_setjmp(evocov_expect_trap(trap, status, __LINE__)) == 0) { \
            statement; \
            evocov_leave(1, __LINE__, "Expected " trap " but the call returned"); \
        } \
    } while (0)
/* Ends a test after a trap, since objects that were stopped halfway cannot be destroyed. */
#define END_WITHOUT_DESTRUCTORS() evocov_leave(::testing::Test::HasFailure(), __LINE__, "see above")

namespace evocov {

struct TestHeap {};

struct LeakCheck {
    explicit LeakCheck(int);
    ~LeakCheck();
    int evocov_line;
};

template <class... Constants> const char *call_text(const char *text, Constants... constants)
{
    const __INT64_TYPE__ values[] = { static_cast<__INT64_TYPE__>(constants)... };

    return evocov_call_text(text, values);
}

/* A string or a view of one, with the symbol U+2400 in place of each zero. */
template <class Text> std::string visible(const Text &text)
{
    std::string shown;

    for (char character : text)
        character != 0 ? shown += character : shown += "\xE2\x90\x80";
    return shown;
}

inline unsigned long long bits() { return 0; }
template <class... Rest> unsigned long long bits(int first, Rest... rest) { return 1ULL << (first - 1) | bits(rest...); }

}

void *operator new(std::size_t, evocov::TestHeap);
void *operator new[](std::size_t, evocov::TestHeap);

#include "evocov_unoptimised.h"

#endif
