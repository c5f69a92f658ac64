#include "licence.h"

#include <stdio.h>

int main(int count, char **words)
{
    FILE *log = fopen("log.txt", "w");
    struct request request = { words[count - 1], 12 };
    double discount = 0.25;

    if (log == NULL)
        return 2;
    remove("precious.txt");
    fprintf(log, "%d\n", licence_seats(request, &discount));
    return fclose(log);
}
