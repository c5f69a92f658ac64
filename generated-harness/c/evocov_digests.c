/* The functions behind evocov_digests.h, and the back end of digests in emitted tests. */
#include "evocov_models.h"
#include "evocov_testing.h"

#include "evocov_mix.h"

#include <stdlib.h>

/* A hash allows no tolerance, so floating-point values are also summed, in ULPs. */
static struct { uint64_t hash, sum, reals; } digest;

void evocov_digest_integer(__INT64_TYPE__ value)
{
    digest.hash = evocov_mix(digest.hash, (uint64_t)value);
}

/* Adds the value's place in the order of all values of its type. All NaNs have one place. */
static void add_real(uint64_t bits, uint64_t sign, uint64_t infinity)
{
    uint64_t size = bits & ~sign, place = size > infinity ? infinity + 1 : bits & sign ? ~size : size;

    digest.hash = evocov_mix(digest.hash, place);
    digest.sum += place;
    digest.reals++;
}

void evocov_digest_float(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    add_real(bits, UINT32_C(1) << 31, UINT32_C(0xFF) << 23);
}

void evocov_digest_double(double value)
{
    uint64_t bits = 0;

    memcpy(&bits, &value, sizeof value);
    add_real(bits, UINT64_C(1) << 63, UINT64_C(0x7FF) << 52);
}

void evocov_digest_text(const char *text)
{
    uint64_t hash = text != NULL;

    for (; text != NULL && *text != '\0'; text++)
        hash = evocov_mix(hash, (unsigned char)*text);
    digest.hash = evocov_mix(digest.hash, hash);
}

void evocov_digest_position(const volatile void *pointer, const volatile void *array, size_t stride)
{
    evocov_digest_integer(pointer != NULL ? (int64_t)(((uintptr_t)pointer - (uintptr_t)array) / stride) : -1);
}

/* Small C libraries cannot print 64 bits at once. */
static char *print_word(char *to, uint64_t word)
{
    return to + sprintf(to, "%08lX%08lX", (unsigned long)(word >> 32), (unsigned long)(word & 0xFFFFFFFF));
}

const char *evocov_take_digest(const char *expected, int is_from_libm)
{
    static char text[40];
    const char *sum = strchr(expected, '+');
    uint64_t allowed = digest.reals * evocov_tolerance(is_from_libm);
    int is_near = sum != NULL && allowed > 0 && digest.sum - strtoull(sum + 1, NULL, 16) + allowed <= 2 * allowed;
    char *end = print_word(text, digest.hash);

    if (digest.reals > 0) {
        *end = '+';
        print_word(end + 1, digest.sum);
    }
    memset(&digest, 0, sizeof digest);
    return is_near ? expected : text;
}

void evocov_assert_digest(const char *expected, int is_from_libm, int line)
{
    const char *actual = evocov_take_digest(expected, is_from_libm);

    if (strcmp(expected, actual) != 0)
        FAIL_AT(line, "Expected the digest %s Was %s", expected, actual);
}

void evocov_digest_calls(const char *name)
{
    struct evocov_call_log *log = &evocov_call_log;

    if (log->evocov_digest_count < EVOCOV_DIGESTED_STUBS)
        log->evocov_digests[log->evocov_digest_count++].evocov_of.evocov_name = name;
}

const char *evocov_calls_digest(const char *expected)
{
    static char text[EVOCOV_LOGGED_CALL_SIZE];
    size_t length = strcspn(expected, "("), used;

    snprintf(text, sizeof text - 16 * EVOCOV_DIGESTED_ARGUMENTS, "%.*s", (int)length, expected);
    const struct evocov_call_digest *calls = evocov_find_call_digest(text);
    used = strlen(text);
    text[used++] = '(';
    for (unsigned at = 0; calls != NULL && at < calls->evocov_count; at++)
        used += (size_t)sprintf(text + used, "%s%08X", at > 0 ? ", " : "", calls->evocov_arguments[at]);
    strcpy(text + used, ")");
    return text;
}

void evocov_assert_calls_digest(const char *expected, int line)
{
    evocov_assert_call(expected, evocov_calls_digest(expected), line);
}

int evocov_digests_every_stub(void)
{
    return 0;
}

size_t evocov_readable(const void *start, size_t size)
{
    return (void)start, size;
}

void evocov_limit(const char *what)
{
    FAIL("The code under test %s, which the test's environment cannot model", what);
    abort();
}
