// Each function's output changes with EDIT, and only past what a test spells out.
#include <string>
#include <vector>

#define EDIT 0

extern "C" void put_value(int value);

std::vector<int> short_of_a_digest()
{
    std::vector<int> values(40, 7);
    values[30] += EDIT;
    return values;
}

std::vector<std::string> many_strings()
{
    std::vector<std::string> names(200, "a");
    names[150][0] += EDIT;
    return names;
}

std::string long_string()
{
    std::string text(3000, 'a');
    text[2500] += EDIT;
    return text;
}

std::string string_with_a_zero()
{
    return std::string(EDIT ? "a\0c" : "a\0b", 3);
}

void eleventh_call()
{
    for (int i = 0; i < 12; i++)
        put_value(i + EDIT * (i == 10));
}

long double seventh()
{
    return EDIT ? 1.0 / 7 : 1.0L / 7;
}
