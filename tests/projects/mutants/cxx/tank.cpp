// Each expression is short and stands once on its line, so that a mutant's words say where it is.
#include <stdexcept>
#include <string>
#include <vector>

void alarm_on(int code);

int levels[20];

static int twice(int value)
{
    return value * 2;
}

class Tank {
public:
    explicit Tank(unsigned char size) { room = size + 4; }

    void pour(unsigned char amount)
    {
        if (amount > room)
            throw std::range_error("too much");
        room -= amount;
        log.push_back(twice(amount));
        pours++;
    }

    int left() const { return room; }
    const std::vector<int> &history() const { return log; }

private:
    int room = 0;
    // Nothing shows it.
    unsigned pours = 0;
    std::vector<int> log;
};

void set_levels(unsigned char base)
{
    for (int i = 0; i < 20; i++)
        levels[i] = base;
    levels[19] = 30;
}

std::string label(bool is_full)
{
    std::string text = "tank";
    if (is_full)
        text.append(3, '!');
    return text;
}

bool split(unsigned char whole, int &half)
{
    half = whole >> 1;
    if (whole == 200)
        alarm_on(8);
    return whole < 100;
}

// GoogleTest allows for a few ULPs, which is all that the small term changes.
double nudged()
{
    volatile double one = 1.0;
    return one + 2.3e-16;
}

class Gauge {
public:
    void add(signed char step)
    {
        total += step;
        marks.push_back(step + 1);
    }

    int doubled() const { return total << 1; }
    int newest() const { return marks.back(); }

private:
    int total = 0;
    std::vector<int> marks;
};

struct Empty : std::runtime_error {
    Empty() : std::runtime_error("empty") {}
};

int first_of(const std::vector<short> &items)
{
    if (items.empty())
        throw Empty();
    return items[0] ^ 5;
}
