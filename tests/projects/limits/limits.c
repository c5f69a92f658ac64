/* Each function returns 1 on a real machine, and meets a limit of evocov's. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define RETURN_WHETHER_GIVEN(call) \
    void *block = call; \
    if (block == NULL) \
        return 0; \
    free(block); \
    return 1

int allocates_32_mib(void) { RETURN_WHETHER_GIVEN(calloc(32, 1 << 20)); }
int allocates_1_gib(void) { RETURN_WHETHER_GIVEN(malloc(1 << 30)); }
int aligns_to_64_kib(void) { RETURN_WHETHER_GIVEN(aligned_alloc(1 << 16, 1 << 16)); }
int is_refused_all_memory(void) { return calloc(SIZE_MAX / 2, 4) == NULL; }

int opens_files_in_turn(void)
{
    int count = 0;

    for (int i = 0; i < 8; i++) {
        FILE *file = fopen("log", "a");

        count += file != NULL && fclose(file) == 0;
    }
    if (count == 8)
        return 1;
    return 0;
}

int opens_files_at_once(void)
{
    int count = 0;

    for (int i = 0; i < 8; i++)
        count += fopen("log", "a") != NULL;
    return count == 8;
}

int reads_back(void)
{
    FILE *file = tmpfile();

    return file != NULL && fputc('a', file) == 'a' && fseek(file, 0, SEEK_SET) == 0 && fgetc(file) == 'a';
}

int pushes_back_twice(void)
{
    return ungetc('a', stdin) == 'a' && ungetc('b', stdin) == 'b';
}

int keeps_many_registers(void)
{
    volatile uint32_t *memory = (volatile uint32_t *)0x40000000;

    for (uint32_t i = 0; i < 2000; i++)
        memory[i] = i + 1;
    return memory[0] == 1;
}
