#include <stdlib.h>

struct session { unsigned check; int level; };

int session_open(struct session **out, int level)
{
    if ((*out = malloc(sizeof **out)) == NULL)
        return -1;
    **out = (struct session){ (unsigned)level * 2654435761u >> 3, level };
    return 0;
}

int session_level(const struct session *session)
{
    return session->level;
}
