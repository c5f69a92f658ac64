/* Reports in Unity's format: `file:line:name:PASS` or `file:line:name:FAIL: message`. */
#include "unity.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { RUNNING, PASSED, FAILED, IGNORED };

struct UnityState Unity;
static jmp_buf test_ended;

void UnityBegin(const char *file)
{
    Unity.TestFile = file;
}

int UnityEnd(void)
{
    printf("\n-----------------------\n%d Tests %d Failures %d Ignored\n%s\n", Unity.NumberOfTests,
           Unity.TestFailures, Unity.TestIgnores, Unity.TestFailures == 0 ? "OK" : "FAIL");
    return Unity.TestFailures;
}

void UnityDefaultTestRun(void (*test)(void), const char *name, int line)
{
    Unity.CurrentTestName = name;
    Unity.CurrentTestLineNumber = line;
    Unity.NumberOfTests++;
    switch (setjmp(test_ended)) {
    case RUNNING:
        setUp();
        test();
        UnityPass();
    case PASSED:
        printf("%s:%d:%s:PASS\n", Unity.TestFile, Unity.CurrentTestLineNumber, Unity.CurrentTestName);
        break;
    case IGNORED:
        Unity.TestIgnores++;
        break;
    default:
        Unity.TestFailures++;
    }
    tearDown();
}

void UnityPass(void)
{
    longjmp(test_ended, PASSED);
}

void UnityIgnore(const char *message, int line)
{
    printf("%s:%d:%s:IGNORE: %s\n", Unity.TestFile, line, Unity.CurrentTestName, message);
    longjmp(test_ended, IGNORED);
}

static void begin_failure(int line)
{
    printf("%s:%d:%s:FAIL: ", Unity.TestFile, line, Unity.CurrentTestName);
}

__attribute__((__noreturn__)) static void end_failure(void)
{
    putchar('\n');
    longjmp(test_ended, FAILED);
}

void UnityFail(const char *message, int line)
{
    begin_failure(line);
    fputs(message, stdout);
    end_failure();
}

static void print_integers(uint64_t expected, uint64_t actual, char letter)
{
    if (letter == 'd')
        printf("Expected %lld Was %lld", (long long)expected, (long long)actual);
    else if (letter == 'u')
        printf("Expected %llu Was %llu", (unsigned long long)expected, (unsigned long long)actual);
    else
        printf("Expected 0x%llX Was 0x%llX", (unsigned long long)expected, (unsigned long long)actual);
}

void UnityAssertInteger(uint64_t expected, uint64_t actual, char letter, int line)
{
    if (expected == actual)
        return;
    begin_failure(line);
    print_integers(expected, actual, letter);
    end_failure();
}

static uint64_t element(const volatile void *array, unsigned index, unsigned size, char letter)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } as;
    uint64_t value, sign = letter == 'd' ? (uint64_t)1 << (8 * size - 1) : 0;

    memcpy(&as, (const char *)array + index * size, size);
    value = size == 1 ? as.u8 : size == 2 ? as.u16 : size == 4 ? as.u32 : as.u64;
    return (value ^ sign) - sign;
}

void UnityAssertArray(const volatile void *expected, const volatile void *actual, unsigned count, unsigned size,
                      char letter, int line)
{
    if (actual == NULL)
        UnityFail("Actual pointer was NULL", line);
    for (unsigned i = 0; i < count; i++) {
        if (element(expected, i, size, letter) != element(actual, i, size, letter)) {
            begin_failure(line);
            printf("Element %u ", i);
            print_integers(element(expected, i, size, letter), element(actual, i, size, letter), letter);
            end_failure();
        }
    }
}

/* On one line, whatever the string holds. */
static void print_string(const char *label, const char *text)
{
    printf(text == NULL ? "%s NULL" : "%s '", label);
    for (; text != NULL && *text != '\0'; text++)
        printf(*text >= ' ' && *text <= '~' ? "%c" : "\\x%02X", (unsigned char)*text);
    if (text != NULL)
        putchar('\'');
}

void UnityAssertString(const char *expected, const char *actual, int line)
{
    if (actual != NULL && strcmp(expected, actual) == 0)
        return;
    begin_failure(line);
    print_string("Expected", expected);
    print_string(" Was", actual);
    end_failure();
}
