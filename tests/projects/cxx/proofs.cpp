#include <functional>
#include <string>
#include <vector>
int flag;
static void set(int &x) { x = 7; }
struct Guard { ~Guard() { flag = 1; } };
class Meter {
public:
    int add(unsigned char step) {
        if (total_ > 100) return -1;
        total_ += step;
        if (total_ > 400 && total_ < 1000) return 2;   // infeasible
        return helper(step);
    }
    int alias(int *other) { total_ = 1; *other = 2; if (total_ == 2) return 1; return 0; }
    int twin(Meter &other) { total_ = 1; other.total_ = 2; if (total_ == 2) return 1; return 0; }
    int *address() { return &total_; }
    int hash(unsigned a, unsigned b) { if (a * 2654435761u + (b ^ (a >> 7)) == 0x12345678u && a * b == 0x9abcdef1u) return 1; return 0; }
private:
    int helper(int step) { if (step > 5 && step < 3) return 1; return 0; }  // infeasible
    int total_ = 0;
};
int by_reference() { int x = 0; set(x); if (x == 7) return 1; return 0; }
int local_reference(int a) { int x = 0; int &r = x; r = a; if (x == 5) return 1; return 0; }
int captured(int a) { int x = 0; auto f = [&] { x = a; }; f(); if (x == 5) return 1; return 0; }
int guarded() { flag = 0; { Guard g; } if (flag == 1) return 1; return 0; }
int same(const int &a, int *p) { if (!p || a != 0) return 0; *p = 1; if (a == 1) return 1; return 2; }
int text(const std::string &s, int n) { std::string t = s + "x"; if (n > 3) { if (n < 2) return 9; return 1; } return t.size() > 2; }
int caught(int a) { int x = 0; try { x = 1; if (a) throw 1; x = 2; } catch (int) { if (x == 1) return 1; } return 0; }
int ranged(std::vector<int> v) { int n = 0; for (int &e : v) { e = 1; n++; } if (n == 3) return 1; return 0; }
int punned(int a) { int x = a; unsigned char &low = reinterpret_cast<unsigned char &>(x); low = 0; if (x != a) return 1; return 0; }
int null(int *p) { if (p == nullptr) return 0; if (!p) return 1; return 2; }
