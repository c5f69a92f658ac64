// Classes, overloads, templates and exceptions, in C++11.
#include "shapes.hpp"

#include <new>

extern "C" int clamp_to_byte(int number);

namespace shapes {

namespace {

int alive;
const std::string unit_name = std::string("metre") + "s, as the initialiser spells them";

template <class T> T larger(T left, T right) { return left < right ? right : left; }

}

std::unique_ptr<Square> Square::make(int side)
{
    if (side < 0)
        return nullptr;
    if (side > 100)
        throw TooLarge();
    std::unique_ptr<Square> square(new Square(side));
    alive++;
    return square;
}

Square::~Square()
{
    if (side_ != 13)
        alive--;
}

int squares_alive() { return alive; }
bool is_big(const Shape &shape) { if (shape.area() == 49) return true; return false; }
int dearer(const Money &left, const Money &right) { return larger(left, right).cents(); }

int scale(int length, Unit unit)
{
    if (unit == Unit::Foot)
        return length / 3;
    if (clamp_to_byte(length) == 255)
        throw 7;
    return length;
}

int scale(const std::string &length) { return length == "m" ? static_cast<int>(unit_name.size()) : 0; }

int fill(int count)
{
    Stack<int, 2> stack;
    try {
        for (int i = 0; i < count; i++)
            stack.push(i);
    } catch (const TooLarge &) {
        return -1;
    }
    return stack.size();
}

bool has_memory()
{
    try {
        std::unique_ptr<char[]> block(new char[100]);
        return block != nullptr;
    } catch (const std::bad_alloc &) {
        return false;
    }
}

void Lock::turn(int digit)
{
    if (digit == 4 + turns_++)
        good_++;
}

bool Lock::open() { return matches(); }
bool Lock::is_jammed() const { if (wear_ == 1234) return true; return false; }

bool Lock::matches() const
{
    if (turns_ == 3 && good_ == 3)
        return true;
    return false;
}

}
