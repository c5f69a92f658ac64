/* The part of Unity's interface that generated tests use, for projects that have no Unity.
 * It includes no other header, so that it cannot clash with the code under test. */
#ifndef EVOCOV_UNITY_H
#define EVOCOV_UNITY_H

struct UnityState {
    const char *TestFile;
    const char *CurrentTestName;
    int CurrentTestLineNumber;
    int NumberOfTests;
    int TestFailures;
    int TestIgnores;
};
extern struct UnityState Unity;

void setUp(void);
void tearDown(void);

void UnityBegin(const char *);
int UnityEnd(void);
void UnityDefaultTestRun(void (*)(void), const char *, int);
__attribute__((__noreturn__)) void UnityPass(void);
__attribute__((__noreturn__)) void UnityFail(const char *, int);
__attribute__((__noreturn__)) void UnityIgnore(const char *, int);
void UnityAssertInteger(__UINT64_TYPE__, __UINT64_TYPE__, char, int);
void UnityAssertArray(const volatile void *, const volatile void *, unsigned, unsigned, char, int);
void UnityAssertString(const char *, const char *, int);

#define UNITY_END() UnityEnd()
#define UNITY_TEST_FAIL(line, message) UnityFail(message, line)

#define TEST_PASS() UnityPass()
#define TEST_IGNORE_MESSAGE(message) UnityIgnore(message, __LINE__)
#define TEST_FAIL_MESSAGE(message) UnityFail(message, __LINE__)
#define TEST_ASSERT_TRUE_MESSAGE(condition, message) ((condition) ? (void)0 : TEST_FAIL_MESSAGE(message))
#define TEST_ASSERT_TRUE(condition) TEST_ASSERT_TRUE_MESSAGE(condition, "Expected TRUE Was FALSE")
#define TEST_ASSERT_FALSE(condition) TEST_ASSERT_TRUE_MESSAGE(!(condition), "Expected FALSE Was TRUE")
#define TEST_ASSERT_NULL(pointer) TEST_ASSERT_TRUE_MESSAGE(!(pointer), "Expected NULL")
#define TEST_ASSERT_NOT_NULL(pointer) TEST_ASSERT_TRUE_MESSAGE(pointer, "Expected Non-NULL")
#define TEST_ASSERT_EQUAL_STRING(expected, actual) UnityAssertString(expected, (const char *)(actual), __LINE__)

/* The letter is that of printf: how the values are shown. */
#define UNITY_INTEGER(type, letter, expected, actual) \
    UnityAssertInteger((__UINT64_TYPE__)(type)(expected), (__UINT64_TYPE__)(type)(actual), letter, __LINE__)
#define TEST_ASSERT_EQUAL_PTR(expected, actual) UNITY_INTEGER(__UINTPTR_TYPE__, 'x', expected, actual)
#define TEST_ASSERT_EQUAL_INT(expected, actual) UNITY_INTEGER(long, 'd', expected, actual)
#define TEST_ASSERT_EQUAL_UINT(expected, actual) UNITY_INTEGER(unsigned long, 'u', expected, actual)
#define TEST_ASSERT_EQUAL_INT8(expected, actual) UNITY_INTEGER(__INT8_TYPE__, 'd', expected, actual)
#define TEST_ASSERT_EQUAL_UINT8(expected, actual) UNITY_INTEGER(__UINT8_TYPE__, 'u', expected, actual)
#define TEST_ASSERT_EQUAL_INT16(expected, actual) UNITY_INTEGER(__INT16_TYPE__, 'd', expected, actual)
#define TEST_ASSERT_EQUAL_UINT16(expected, actual) UNITY_INTEGER(__UINT16_TYPE__, 'u', expected, actual)
#define TEST_ASSERT_EQUAL_INT32(expected, actual) UNITY_INTEGER(__INT32_TYPE__, 'd', expected, actual)
#define TEST_ASSERT_EQUAL_UINT32(expected, actual) UNITY_INTEGER(__UINT32_TYPE__, 'u', expected, actual)
#define TEST_ASSERT_EQUAL_INT64(expected, actual) UNITY_INTEGER(__INT64_TYPE__, 'd', expected, actual)
#define TEST_ASSERT_EQUAL_UINT64(expected, actual) UNITY_INTEGER(__UINT64_TYPE__, 'u', expected, actual)

#define UNITY_ARRAY(size, letter, expected, actual, count) UnityAssertArray(expected, actual, count, size, letter, __LINE__)
#define TEST_ASSERT_EQUAL_INT8_ARRAY(expected, actual, count) UNITY_ARRAY(1, 'd', expected, actual, count)
#define TEST_ASSERT_EQUAL_UINT8_ARRAY(expected, actual, count) UNITY_ARRAY(1, 'u', expected, actual, count)
#define TEST_ASSERT_EQUAL_INT16_ARRAY(expected, actual, count) UNITY_ARRAY(2, 'd', expected, actual, count)
#define TEST_ASSERT_EQUAL_UINT16_ARRAY(expected, actual, count) UNITY_ARRAY(2, 'u', expected, actual, count)
#define TEST_ASSERT_EQUAL_INT32_ARRAY(expected, actual, count) UNITY_ARRAY(4, 'd', expected, actual, count)
#define TEST_ASSERT_EQUAL_UINT32_ARRAY(expected, actual, count) UNITY_ARRAY(4, 'u', expected, actual, count)
#define TEST_ASSERT_EQUAL_INT64_ARRAY(expected, actual, count) UNITY_ARRAY(8, 'd', expected, actual, count)
#define TEST_ASSERT_EQUAL_UINT64_ARRAY(expected, actual, count) UNITY_ARRAY(8, 'u', expected, actual, count)

#endif
