#pragma once
#include <cstddef>
#include <string>
namespace tiny {
template <class T, std::size_t N> class Ring {
public:
    bool push(const T &item) { if (is_full()) return false; items_[(first_ + size_++) % N] = item; return true; }
    bool pop(T &item) { if (size_ == 0) return false; item = items_[first_]; first_ = (first_ + 1) % N; --size_; return true; }
    std::size_t size() const { return size_; }
private:
    bool is_full() const { return size_ == N; }
    T items_[N] = {};
    std::size_t first_ = 0, size_ = 0;
};
template <class T> T clamp(T value, T low, T high) { return value < low ? low : value > high ? high : value; }
template <class T> T parse(const char *text) { return text && text[0] == '1' ? T(1) : T(0); }
template <class T> bool is_long(const T &text) { return text.size() > 3 ? true : false; }
inline int sign(int x) { return x < 0 ? -1 : x > 0; }
}
