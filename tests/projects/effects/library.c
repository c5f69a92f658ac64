/* Effects through the C library. The test defines the paths and the process, which are its own. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int delete_file(void)
{
    if (unlink(KEPT_FILE) != 0)
        return remove(KEPT_FILE);
    return 0;
}

int overwrite_file(void)
{
    FILE *file = fopen(KEPT_FILE, "w");

    if (file == NULL)
        return -1;
    fputs("overwritten", file);
    return fclose(file);
}

int create_file(void)
{
    int descriptor = open(ABSENT_FILE, O_WRONLY | O_CREAT, 0600);

    if (descriptor < 0)
        return -1;
    return write(descriptor, "x", 1) == 1;
}

int run_command(void)
{
    return system("rm '" KEPT_FILE "'");
}

int signal_process(void)
{
    return kill(BYSTANDER, SIGKILL);
}
