#include <string>
#include <vector>
#include <memory>
struct Item { int v; virtual ~Item() = default; };
int leaky(int n) { int *p = new int[4](); if (n > 3) return -1; delete[] p; return n; }
int *give(int n) { return new int(n); }
Item *make() { return new Item(); }
std::string &name() { static std::string *s = new std::string(100, 'x'); return *s; }
static std::vector<std::string> all;
void keep(const std::string &s) { all.push_back(s + "a long tail that needs the heap"); }
class Buf { public: Buf() : p_(new char[8]) {} Buf(const Buf&) = delete; ~Buf() { delete[] p_; } void grow() { p_ = new char[16]; } private: char *p_; };
