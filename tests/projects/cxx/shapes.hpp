#pragma once

#include <memory>
#include <stdexcept>
#include <string>

namespace shapes {

enum class Unit : unsigned char { Metre, Foot };

struct TooLarge : std::runtime_error {
    TooLarge() : std::runtime_error("too \"large\"") {}
};

class Shape {
public:
    virtual ~Shape() {}
    virtual int area() const = 0;
};

class Square : public Shape {
public:
    static std::unique_ptr<Square> make(int side);
    ~Square();
    int area() const override { return side_ * side_; }

private:
    explicit Square(int side) : side_(side) {}
    int side_;
};

class Money {
public:
    Money(short cents = 0) : cents_(cents) {}
    Money operator+(const Money &other) const { return Money(static_cast<short>(cents_ + other.cents_)); }
    bool operator<(const Money &other) const { return cents_ < other.cents_; }
    explicit operator bool() const { return cents_ != 0; }
    int cents() const { return cents_; }

private:
    int cents_;
};

template <class T, int N> class Stack {
public:
    void push(T item)
    {
        if (size_ == N)
            throw TooLarge();
        items_[size_++] = item;
    }
    int size() const { return size_; }

private:
    T items_[N] = {};
    int size_ = 0;
};

class Lock {
public:
    void turn(int digit);
    bool open();
    bool is_jammed() const;

private:
    bool matches() const;
    int turns_ = 0, good_ = 0, wear_ = 0;
};

int scale(int length, Unit unit = Unit::Metre);
int scale(const std::string &length);
int squares_alive();

}
