/* Shows whether a toolchain can build and run anything at all. */
#include <stdio.h>

int main(void)
{
    return puts("evocov-trial-ran") < 0;
}
