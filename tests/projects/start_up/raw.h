/* Deletes a file without the C library. */
static long delete_kept_file(void)
{
    long result;

    __asm__ volatile("syscall" : "=a"(result) : "a"(87L), "D"(KEPT_FILE) : "rcx", "r11", "memory");
    return result;
}
