/* The file system in memory. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Gives 1234 if all goes well. */
int saves_and_loads(void)
{
    FILE *file = fopen("state.new", "w");
    int value = 0;

    if (file == NULL)
        return -1;
    fputs("12", file);
    fclose(file);
    if (rename("state.new", "state") != 0 || (file = fopen("state", "a+")) == NULL)
        return -2;
    fputs("34", file);
    rewind(file);
    fscanf(file, "%d", &value);
    fclose(file);
    return value;
}

int ensures_folder(void)
{
    struct stat status;

    if (stat("cache", &status) != 0)
        return mkdir("cache", 0700);
    return S_ISDIR(status.st_mode) ? 0 : unlink("cache");
}

int removes_backups(void)
{
    DIR *folder = opendir(".");
    const struct dirent *entry;
    int count = 0;

    while (folder != NULL && (entry = readdir(folder)) != NULL) {
        if (strcmp(entry->d_name, "core") == 0)
            count += remove(entry->d_name) == 0;
    }
    return folder != NULL ? closedir(folder) + count : -1;
}

int has_magic(const char *path)
{
    int descriptor = open(path, O_RDONLY), is_image = 0;
    struct stat status;
    char *bytes;

    if (fstat(descriptor, &status) != 0 || status.st_size < 3)
        return -1;
    bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes != MAP_FAILED && memcmp(bytes, "GIF", 3) == 0)
        is_image = 1;
    return is_image;
}

char *joined(void)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (stream == NULL)
        return NULL;
    fprintf(stream, "%s-%d", "part", 2);
    fclose(stream);
    return text;
}
