int clamp_to_byte(int number)
{
    return number < 0 ? 0 : number > 255 ? 255 : number;
}
