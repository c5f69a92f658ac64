/* Models of what reads and writes addresses and the names in messages of DNS. The real functions do the work, on copies. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <netinet/ether.h>
#include <netinet/in.h>
#include <resolv.h>

#define LONGEST_MESSAGE 4096
#define ETHER_TEXT sizeof "00:00:00:00:00:00"

const struct in6_addr MODEL(in6addr_any) = IN6ADDR_ANY_INIT, MODEL(in6addr_loopback) = IN6ADDR_LOOPBACK_INIT;

struct ether_addr *MODEL(ether_aton)(const char *text)
{
    static struct ether_addr address;
    struct ether_addr found = address;
    char copy[ETHER_TEXT + 1];
    int is_valid;

    evocov_note_text(copy, sizeof copy, text);
    is_valid = ether_aton_r(copy, &found) != NULL;
    address = found;
    if (!is_valid)
        evocov_suggest(text, "1:2:3:4:5:6");
    return is_valid ? &address : NULL;
}

char *MODEL(ether_ntoa_r)(const struct ether_addr *address, char *to)
{
    const struct ether_addr copy = *address;
    char text[ETHER_TEXT];

    return strcpy(to, ether_ntoa_r(&copy, text));
}

/* Before glibc 2.34 these are in libresolv, which tests are not linked with. */
#if __GLIBC_PREREQ(2, 34)
static size_t copy_message(unsigned char *to, const unsigned char *start, const unsigned char *end)
{
    const size_t size = end > start ? (size_t)(end - start) : 0;

    if (size > LONGEST_MESSAGE)
        evocov_limit("reads too long a message");
    memcpy(to, start, size);
    return size;
}

int MODEL(dn_skipname)(const unsigned char *name, const unsigned char *end)
{
    unsigned char message[LONGEST_MESSAGE];
    return dn_skipname(message, message + copy_message(message, name, end));
}

int MODEL(dn_expand)(const unsigned char *start, const unsigned char *end, const unsigned char *name, char *to, int room)
{
    unsigned char message[LONGEST_MESSAGE];
    const size_t size = copy_message(message, start, end), offset = (size_t)name - (size_t)start;
    char text[NS_MAXDNAME];
    int length = dn_expand(message, message + size, message + SMALLER(offset, size), text, (int)SMALLER((size_t)room, sizeof text));

    if (length >= 0)
        strcpy(to, text);
    return length;
}
#endif
