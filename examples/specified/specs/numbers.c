static unsigned count_bits_slowly(uint32_t word)
{
    unsigned count = 0;

    for (; word != 0; word >>= 1)
        count += word & 1;
    return count;
}
