/* The floating-point environment, random series, amounts of money and numbers in text. */
#include "compare.h"

#include <fenv.h>
#include <locale.h>
#include <monetary.h>
#include <wchar.h>

DECLARE(fesetround); DECLARE(fegetround); DECLARE(feraiseexcept); DECLARE(feclearexcept); DECLARE(fetestexcept); DECLARE(fegetenv);
DECLARE(fesetenv); DECLARE(feholdexcept); DECLARE(feupdateenv); DECLARE(fegetexceptflag); DECLARE(fesetexceptflag); DECLARE(strfmon);
DECLARE(gcvt); DECLARE(wcstol_l); DECLARE(wcstod_l); DECLARE(initstate_r); DECLARE(srandom_r); DECLARE(random_r); DECLARE(seed48_r);
DECLARE(nrand48_r);

/* Both sides have one processor, so each makes all its calls in turn. The result sums up what they gave. */
#define PLAY(prefix, choices) \
    ({ \
        unsigned digest = 0; \
        fexcept_t flags; \
        fenv_t saved; \
        prefix##fesetenv(FE_DFL_ENV), prefix##fegetenv(&saved), prefix##fegetexceptflag(&flags, FE_ALL_EXCEPT); \
        for (size_t at = 0; at < COUNT(choices); at++) { \
            const int some = (int)(choices[at] >> 3) & FE_ALL_EXCEPT; \
            switch (choices[at] % 8) { \
            case 0: digest += (unsigned)prefix##fesetround(((const int[]){ FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, 7 })[choices[at] / 8 % 4]); break; \
            case 1: prefix##feraiseexcept(some); break; \
            case 2: prefix##feclearexcept(some); break; \
            case 3: prefix##feholdexcept(&saved); break; \
            case 4: prefix##feupdateenv(&saved); break; \
            case 5: prefix##fesetenv(&saved); break; \
            case 6: prefix##fegetexceptflag(&flags, FE_ALL_EXCEPT); break; \
            default: prefix##fesetexceptflag(&flags, some); \
            } \
            digest = digest * 31 + (unsigned)(prefix##fegetround() + prefix##fetestexcept(FE_ALL_EXCEPT)); \
        } \
        digest; \
    })

/* If the room ends within the digits, glibc forgets to set the errno that POSIX asks for. */
static long with_errno(long result)
{
    errno = errno != 0 ? errno : E2BIG;
    return result;
}

static void compare_amounts(void)
{
    const double amount = ((double)below(2000000) - 1000000) / 8;
    char format[64] = "", real[64] = "", fake[64] = "";
    /* If the format is bad and the room is short too, either error is right. */
    const size_t size = below(3) ? sizeof real : below(16);
    const int may_be_bad = size == sizeof real;

    for (int part = 0; part < 2; part++) {
        strcat(format, ONE_OF("%", "%", "a %", "%% %"));
        strcat(format, ONE_OF("", "", "=*", "^", "(", "+", "!-", may_be_bad ? "(+" : "", "=i"));
        strcat(format, ONE_OF("", "", "12", "#5", ".0", "14#7.3", may_be_bad ? "#" : ""));
        strcat(format, ONE_OF("i", "n", "n", "n", "i ", may_be_bad ? "q" : "i"));
    }
    note("'%s' %g %zu: ", format, amount, size);
    if (BOTH(with_errno(strfmon(real, size, format, amount, -amount)), fake_strfmon(fake, size, format, amount, -amount)) >= 0)
        SAME_TEXT(real, fake);
    BOTH(strfmon(real, sizeof real, "%Ln %i", (long double)amount, amount), fake_strfmon(fake, sizeof fake, "%Ln %i", (long double)amount, amount));
    SAME_TEXT(real, fake);
    SAME_TEXT(gcvt(amount / 3, (int)size, real), fake_gcvt(amount / 3, (int)size, fake));
}

static void compare_series(void)
{
    int32_t real_state[80], fake_state[80], real_next, fake_next;
    unsigned short real_seed[3] = { 1, (unsigned short)below(1000), 3 }, fake_seed[3] = { 1, real_seed[1], 3 };
    struct random_data real = { 0 }, fake = { 0 };
    struct drand48_data real_data = { 0 }, fake_data = { 0 };
    const size_t size = 8 + below(sizeof real_state - 8);
    const unsigned seed = below(1000);
    long real_long, fake_long;

    BOTH(initstate_r(seed, (char *)real_state, size, &real), fake_initstate_r(seed, (char *)fake_state, size, &fake));
    BOTH(seed48_r(real_seed, &real_data), fake_seed48_r(fake_seed, &fake_data));
    for (int step = 0; step < 10; step++) {
        if (below(5) == 0)
            BOTH(srandom_r(seed + 1, &real), fake_srandom_r(seed + 1, &fake));
        BOTH(random_r(&real, &real_next), fake_random_r(&fake, &fake_next));
        SAME(real_next, fake_next);
        BOTH(nrand48_r(real_seed, &real_data, &real_long), fake_nrand48_r(fake_seed, &fake_data, &fake_long));
        SAME(real_long, fake_long);
    }
}

void compare_numbers(void)
{
    const locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
    unsigned choices[24];

    for (int round = 0; round < 10; round++) {
        wchar_t text[16], *real_end, *fake_end;

        compare_amounts();
        mbstowcs(text, text_of("0129x.e- ", 8), COUNT(text));
        SAME(wcstol_l(text, &real_end, 0, locale), fake_wcstol_l(text, &fake_end, 0, locale));
        SAME(real_end, fake_end);
        SAME(wcstod_l(text, &real_end, locale) == fake_wcstod_l(text, &fake_end, locale), 1);
        SAME(real_end, fake_end);
    }
    compare_series();
    for (size_t at = 0; at < COUNT(choices); at++)
        choices[at] = below(1 << 16);
    SAME(PLAY(, choices), PLAY(fake_, choices));
}
