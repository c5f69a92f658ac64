/* Functions that go wrong, between two that do not. */
static int table[4];

int before(int value)
{
    return value > 9 ? 1 : 2;
}

void spin(void)
{
again: goto again;
}

int spin_on_seven(int value)
{
    while (value == 7) {
    }
    return 1;
}

void scribble(void)
{
    long far = 0x123456789000;
    *(int *)far = 1;
}

void store(unsigned char slot)
{
    if (slot <= 4)
        table[slot] = 1;
}

int after(int value)
{
    return value == -12345 ? 3 : 4;
}
