/* Usage: attempt ACTION ARGUMENT. Does one thing, and prints whether it worked. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int attempt(const char *action, const char *argument)
{
    struct rlimit limit = { 64, 64 };

    if (strcmp(action, "read") == 0)
        return open(argument, O_RDONLY);
    if (strcmp(action, "append") == 0)
        return (int)write(open(argument, O_WRONLY | O_APPEND), "x", 1);
    if (strcmp(action, "truncate") == 0)
        return open(argument, O_RDONLY | O_TRUNC);
    if (strcmp(action, "create") == 0)
        return open("new", O_RDONLY | O_CREAT, 0600);
    if (strcmp(action, "delete") == 0)
        return unlink(argument);
    if (strcmp(action, "rename") == 0)
        return rename(argument, "new");
    if (strcmp(action, "chmod") == 0)
        return chmod(argument, 0700);
    if (strcmp(action, "mkdir") == 0)
        return mkdir("new", 0700);
    if (strcmp(action, "signal") == 0 && atoi(argument) > 1)
        return kill(atoi(argument), SIGKILL);
    if (strcmp(action, "set-limit") == 0)
        return setrlimit(RLIMIT_NOFILE, &limit);
    if (strcmp(action, "leave-a-child") == 0) {
        pid_t child = fork();

        if (child == 0) {
            sleep(60);
            puts("outlived");
            exit(0);
        }
        return child;
    }
    abort();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        abort();
    puts(attempt(argv[1], argv[2]) < 0 ? "refused" : "done");
    return 0;
}
