void *remember(unsigned char value);

int recall(unsigned char value)
{
    return *(int *)remember(value);
}
