#include "licence.h"

/* No search can undo this. */
static unsigned long long digest(const char *text)
{
    unsigned long long hash = 14695981039346656037ULL;

    while (*text != '\0')
        hash = (hash ^ (unsigned char)*text++) * 1099511628211ULL;
    return hash;
}

int licence_seats(struct request request, const double *discount)
{
    if (digest(request.key) != 8435448919589816899ULL)
        return 0;
    return *discount > 0.5 ? 1 : request.seats;
}
