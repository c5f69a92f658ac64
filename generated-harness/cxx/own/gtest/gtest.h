/* The part of GoogleTest's interface that generated tests use. It compiles many times faster, and needs no
 * library for the target, so evocov's own builds use it. Every failure ends its test. */
#ifndef EVOCOV_OWN_GTEST
#define EVOCOV_OWN_GTEST

#include <cstdio>
#include <cstring>
#include <exception>
#include <type_traits>

extern "C" __attribute__((__noreturn__)) void evocov_leave(int, int, const char *);

namespace testing {

struct Registration {
    const char *file, *name;
    int line;
    void (*body)();
    Registration *next = nullptr;

    Registration(const char *file_, const char *name_, int line_, void (*body_)()) : file(file_), name(name_), line(line_), body(body_)
    {
        static Registration **end = &first();
        *end = this;
        end = &next;
    }

    static Registration *&first()
    {
        static Registration *registration;
        return registration;
    }
};

/* A test that is still running has had no failure. */
struct Test {
    static bool HasFailure() { return false; }
};

struct Words {
    char text[160];

    Words(const char *value, std::size_t size = 150) { std::snprintf(text, sizeof text, value ? "'%.*s'" : "NULL", static_cast<int>(size < 150 ? size : 150), value); }
    Words(const void *value) { std::snprintf(text, sizeof text, value ? "a pointer" : "NULL"); }
    Words(double value) { std::snprintf(text, sizeof text, "%.17g", value); }
    Words(long long value, bool is_signed) { std::snprintf(text, sizeof text, is_signed ? "%lld" : "%llu", value); }
};

template <class T> auto words(const T &value, int) -> decltype(Words(value.data(), value.size())) { return Words(value.data(), value.size()); }
template <class T> auto words(const T &value, int) -> decltype(Words(static_cast<long long>(value), true)) { return Words(static_cast<long long>(value), !std::is_unsigned<T>::value); }
template <class T> Words words(T *const &value, int) { return Words((const void *)value); }
template <std::size_t N> Words words(const char (&value)[N], int) { return Words(value); }
template <class T> Words words(const T &, long) { return Words(static_cast<const void *>(nullptr)); }

inline void fail(int line, const Words &expected, const Words &actual)
{
    char message[2 * sizeof expected.text + 16];

    std::snprintf(message, sizeof message, "Expected %s Was %s", expected.text, actual.text);
    evocov_leave(1, line, message);
}

inline void require(bool holds, int line, const char *message)
{
    if (!holds)
        evocov_leave(1, line, message);
}

template <class A, class B> void equal(int line, const A &actual, const B &expected)
{
    if (!(actual == expected))
        fail(line, words(expected, 0), words(actual, 0));
}

inline void same_text(int line, const char *actual, const char *expected)
{
    if (actual == nullptr || std::strcmp(actual, expected) != 0)
        fail(line, expected, actual);
}

/* Within four units in the last place. */
template <class Real, class Bits> void near(int line, Real actual, Real expected)
{
    Bits a, b;

    std::memcpy(&a, &actual, sizeof a);
    std::memcpy(&b, &expected, sizeof b);
    if (actual != expected && (actual != actual || (a > b ? a - b : b - a) > 4))
        fail(line, static_cast<double>(expected), static_cast<double>(actual));
}

/* An exception that leaves a test fails it, and is no crash. */
inline void run(int line, void (*body)())
{
#ifdef __cpp_exceptions
    static char message[200];

    try {
        return body();
    } catch (const std::exception &error) {
        std::snprintf(message, sizeof message, "Unexpected exception: %.150s", error.what());
    } catch (...) {
        std::snprintf(message, sizeof message, "Unexpected exception");
    }
    evocov_leave(1, line, message);
#else
    (void)line, body();
#endif
}

}

#define TEST(suite, name) \
    static void suite##_##name##_Test(); \
    static testing::Registration suite##_##name##_registration(__FILE__, "test_" #suite "_" #name, __LINE__, \
        [] { testing::run(__LINE__, suite##_##name##_Test); }); \
    static void suite##_##name##_Test()

#define SUCCEED() static_cast<void>(0)
#define EXPECT_TRUE(condition) testing::require(static_cast<bool>(condition), __LINE__, "Expected TRUE Was FALSE")
#define EXPECT_FALSE(condition) testing::require(!(condition), __LINE__, "Expected FALSE Was TRUE")
#define EXPECT_EQ(actual, expected) testing::equal(__LINE__, actual, expected)
#define ASSERT_TRUE EXPECT_TRUE
#define ASSERT_EQ EXPECT_EQ
#define ASSERT_NE(actual, other) testing::require((actual) != (other), __LINE__, "Expected other than " #other)
#define EXPECT_STREQ(actual, expected) testing::same_text(__LINE__, actual, expected)
#define EXPECT_FLOAT_EQ(actual, expected) testing::near<float, unsigned>(__LINE__, actual, expected)
#define EXPECT_DOUBLE_EQ(actual, expected) testing::near<double, unsigned long long>(__LINE__, actual, expected)
#define EXPECT_THROW(statement, type) \
    do { \
        try { statement; } catch (const type &) { break; } catch (...) { evocov_leave(1, __LINE__, "Expected " #type " but another was thrown"); } \
        evocov_leave(1, __LINE__, "Expected " #type " but nothing was thrown"); \
    } while (0)

#endif
