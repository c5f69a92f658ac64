/* Runs tests of C++, each in a process of its own, lets `new` fail, and notes which of their objects are deleted. */
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

extern "C" {
#include "evocov_environment.h"

int evocov_run_listed(int, char **, const char *, int (*)(const char **, void (**)(), int *));
int evocov_was_freed(const volatile void *);
__attribute__((__noreturn__)) void evocov_leave(int, int, const char *);

/* A test may well leave what a factory gave it. */
int __lsan_is_turned_off() { return 1; }
}

#ifndef EVOCOV_HEAP_FILL
#define EVOCOV_HEAP_FILL 0xA5
#endif

void *operator new(std::size_t size, const std::nothrow_t &) noexcept
{
    void *start = evocov_allocation_fails() || size > EVOCOV_LARGEST_ALLOCATION ? nullptr : std::malloc(size);

    return start != nullptr ? std::memset(start, EVOCOV_HEAP_FILL, size) : nullptr;
}

void *operator new(std::size_t size)
{
    void *start = operator new(size, std::nothrow);

    return start != nullptr ? start : throw std::bad_alloc();
}

void *operator new[](std::size_t size) { return operator new(size); }
void *operator new[](std::size_t size, const std::nothrow_t &) noexcept { return operator new(size, std::nothrow); }

namespace evocov {
struct TestHeap {};
}

/* The objects that a test has made with NEW_ON_HEAP. They are in the heap of `malloc`'s model, which
 * remembers what is freed. */
static struct TestObject {
    void *start;
    TestObject *next;
} *test_objects;

void *operator new(std::size_t size, evocov::TestHeap)
{
    void *start = evocov_heap_allocate(size, 64);

    test_objects = new (std::malloc(sizeof(TestObject))) TestObject{start, test_objects};
    return start;
}

void *operator new[](std::size_t size, evocov::TestHeap heap) { return operator new(size, heap); }

void operator delete(void *start) noexcept
{
    for (const TestObject *object = test_objects; object != nullptr; object = object->next) {
        /* Once it has been freed, another block may lie at its address. */
        if (object->start == start && !evocov_was_freed(start))
            return evocov_heap_release(start);
    }
    std::free(start);
}

void operator delete[](void *start) noexcept { operator delete(start); }
void operator delete(void *start, std::size_t) noexcept { operator delete(start); }
void operator delete[](void *start, std::size_t) noexcept { operator delete(start); }

#ifdef EVOCOV_OWN_GTEST

static const testing::Registration *current;

static int next_test(const char **name, void (**test)(), int *line)
{
    current = current != nullptr ? current->next : testing::Registration::first();
    if (current != nullptr)
        *name = current->name, *test = current->body, *line = current->line;
    return current != nullptr;
}

int main(int count, char **words)
{
    return evocov_run_listed(count, words, testing::Registration::first() ? testing::Registration::first()->file : "", next_test);
}

#else

#include <fnmatch.h>

static std::string filter, current;
static int suite_number, test_number, current_line;

static bool is_among(const std::string &patterns)
{
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = patterns.find(':', start);
        if (fnmatch(patterns.substr(start, end - start).c_str(), current.c_str(), 0) == 0)
            return true;
    }
    return false;
}

struct FailurePrinter : testing::EmptyTestEventListener {
    void OnTestPartResult(const testing::TestPartResult &result) override
    {
        if (result.failed())
            std::printf("%s:%d: %s\n", result.file_name() ? result.file_name() : "", result.line_number(), result.message());
    }
};

static void run_current()
{
    testing::GTEST_FLAG(filter) = current;
    if (RUN_ALL_TESTS() != 0)
        evocov_leave(1, current_line, "see above");
}

static int next_test(const char **name, void (**test)(), int *line)
{
    const testing::UnitTest &all = *testing::UnitTest::GetInstance();
    std::size_t dash = filter.find('-');

    while (suite_number < all.total_test_suite_count()) {
        const testing::TestInfo *info = all.GetTestSuite(suite_number)->GetTestInfo(test_number++);

        if (info == nullptr) {
            suite_number++, test_number = 0;
            continue;
        }
        current = std::string(info->test_suite_name()) + "." + info->name();
        if ((dash == 0 || is_among(filter.substr(0, dash))) && (dash == std::string::npos || !is_among(filter.substr(dash + 1)))) {
            *name = current.c_str(), *test = run_current, *line = current_line = info->line();
            return 1;
        }
    }
    return 0;
}

int main(int count, char **words)
{
    testing::InitGoogleTest(&count, words);
    if (testing::GTEST_FLAG(list_tests))
        return RUN_ALL_TESTS();
    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
    filter = testing::GTEST_FLAG(filter);
    return evocov_run_listed(1, words, words[0], next_test);
}

#endif
