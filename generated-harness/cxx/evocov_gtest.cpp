/* Runs tests of C++, each in a process of its own, lets `new` fail, and notes what is deleted and what is not. */
#include "evocov_gtest.h"

#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <string>

#include "evocov_console.h"

extern "C" {
int evocov_run_listed(int, char **, const char *, int (*)(const char **, void (**)(), int *), void (*)(int));
void *evocov_heap_copy(const volatile void *, evocov_size, evocov_size);
void evocov_assert_no_leaks(evocov_size, evocov_size, int);

int evocov_logs_calls() { return 1; }

/* A test may well leave what a factory gave it. */
int __lsan_is_turned_off() { return 1; }
}

#ifndef EVOCOV_HEAP_FILL
#define EVOCOV_HEAP_FILL 0xA5
#endif

/* While a LeakCheck lives: the blocks that `new` has given since it was made, and that are not deleted. */
static struct Block {
    void *start;
    std::size_t size;
} *blocks;
static std::size_t block_count, block_capacity;
static bool checks_leaks;

static void note_block(void *start, std::size_t size)
{
    if (block_count == block_capacity) {
        block_capacity = 2 * block_capacity + 64;
        blocks = static_cast<Block *>(std::realloc(blocks, block_capacity * sizeof *blocks));
    }
    blocks[block_count++] = Block{start, size};
}

static void forget_block(void *start)
{
    for (std::size_t i = block_count; start != nullptr && i-- > 0;) {
        if (blocks[i].start == start) {
            blocks[i] = blocks[--block_count];
            return;
        }
    }
}

evocov::LeakCheck::LeakCheck(int line) : evocov_line(line)
{
    checks_leaks = true;
}

static bool is_unwinding()
{
#ifdef __cpp_lib_uncaught_exceptions
    return std::uncaught_exceptions() > 0;
#else
    return std::uncaught_exception();
#endif
}

/* GoogleTest keeps the messages of a test that has failed, so such a test is not checked. Nor is one that an exception ends. */
evocov::LeakCheck::~LeakCheck()
{
    std::size_t bytes = 0;

    checks_leaks = false;
    for (std::size_t i = 0; i < block_count; i++)
        bytes += blocks[i].size;
    if (!testing::Test::HasFailure() && !is_unwinding())
        evocov_assert_no_leaks(block_count, bytes, evocov_line);
}

void *operator new(std::size_t size, const std::nothrow_t &) noexcept
{
    void *start = evocov_allocation_fails() || size > EVOCOV_LARGEST_ALLOCATION ? nullptr : std::malloc(size);

    if (start != nullptr && checks_leaks)
        note_block(start, size);
    return start != nullptr ? std::memset(start, EVOCOV_HEAP_FILL, size) : nullptr;
}

void *operator new(std::size_t size)
{
    void *start = operator new(size, std::nothrow);

    return start != nullptr ? start : throw std::bad_alloc();
}

void *operator new[](std::size_t size) { return operator new(size); }
void *operator new[](std::size_t size, const std::nothrow_t &) noexcept { return operator new(size, std::nothrow); }

/* The objects that a test has made with NEW_ON_HEAP. They are in the heap of `malloc`'s model, which
 * remembers what is freed. */
static struct TestObject {
    void *start;
    TestObject *next;
} *test_objects;

void *operator new(std::size_t size, evocov::TestHeap)
{
    void *start = evocov_heap_copy("", 0, size);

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
    forget_block(start);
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
    evocov::connect_console();
    return evocov_run_listed(count, words, testing::Registration::first() ? testing::Registration::first()->file : "", next_test, nullptr);
}

#else

#include <fnmatch.h>

#include "evocov_gtest_report.h"

static evocov::Report report;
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
        if (result.failed()) {
            std::printf("%s:%d: %s\n", result.file_name() ? result.file_name() : "", result.line_number(), result.message());
            report.note_failure(result);
        }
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
            report.start(*info);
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
    delete listeners.Release(listeners.default_xml_generator());
    listeners.Append(new FailurePrinter);
    filter = testing::GTEST_FLAG(filter);
    if (!report.open(testing::GTEST_FLAG(output), words[0]))
        return 2;
    evocov::connect_console();
    const int status = evocov_run_listed(1, words, words[0], next_test, [](int how) { report.end(how); });
    return report.write() ? status : 2;
}

#endif
