/* Each function returns 1 on a real machine, and meets a limit of evocov's. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int gets_memory(void *block)
{
    int has_memory = block != NULL;

    free(block);
    return has_memory;
}

int allocates_32_mib(void) { return gets_memory(malloc(32 << 20)); }
int allocates_1_gib(void) { return gets_memory(malloc(1 << 30)); }
int is_refused_all_memory(void) { return !gets_memory(malloc(SIZE_MAX / 2 + 1)); }
int aligns_to_64_kib(void) { return gets_memory(aligned_alloc(1 << 16, 1 << 16)); }

int opens_files_in_turn(void)
{
    int count = 0;

    for (int i = 0; i < 8; i++) {
        FILE *file = fopen("log", "a");

        count += file != NULL && fclose(file) == 0;
    }
    return count == 8;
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
