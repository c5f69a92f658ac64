// One function for each kind of set-up, call and assertion that a test of C++ can have.
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

extern "C" int scale_read(int channel, int *grams);
extern "C" void bell_ring(int times);

namespace shop {

enum class Size { Small, Large };
struct Point { int x, y; };
struct Options { int retries = 3; int delay = 5; };

struct Printer {
    virtual ~Printer() {}
    virtual bool print(int cents) = 0;
};

class Till {
public:
    explicit Till(int cents) : cents_(cents) {}
    static std::unique_ptr<Till> open(int cents) { return cents < 0 ? nullptr : std::make_unique<Till>(cents); }
    void add(short cents) { cents_ += cents; sales_.push_back(cents); }
    bool close(Printer &printer) { return printer.print(cents_); }
    void attach(std::unique_ptr<Printer> printer) { printer_ = std::move(printer); }
    int cents() const { return cents_; }
    const std::vector<int> &sales() const { return sales_; }
    Till operator+(const Till &other) const { return Till(cents_ + other.cents_); }

private:
    int cents_;
    std::vector<int> sales_;
    std::unique_ptr<Printer> printer_;
};

int levels[20];
int discount;

void fill_levels() { for (int i = 0; i < 20; i++) levels[i] = 10 + i; }
int price(Size size) { return (size == Size::Large ? 500 : 300) - discount; }
int price(long grams) { return static_cast<int>(grams / 2); }
int patience(const Options &options) { return options.retries + options.delay; }
void shift(Point *point, int &steps) { point->x += steps; steps = 0; }
int *larger(int *two) { return two[0] < two[1] ? &two[1] : &two[0]; }
void release(int *number) { delete number; }

std::string greet(const std::string &name) { return "hello " + name; }
std::vector<int> doubled(std::vector<int> all) { for (int &one : all) one *= 2; return all; }
std::vector<int> count_to(unsigned char end) { std::vector<int> all; for (int i = 0; i < end; i++) all.push_back(i); return all; }
std::map<int, std::string> names() { return {{1, "one"}, {2, "two"}}; }
std::unordered_set<int> primes() { return {2, 3}; }
std::array<int, 2> swapped(std::array<int, 2> two) { return {two[1], two[0]}; }
std::optional<Point> mirrored(std::optional<Point> point) { if (point) return Point{point->y, point->x}; return {}; }
std::tuple<int, char, std::string> labelled(std::pair<int, char> two) { return {two.first, two.second, "label"}; }
std::chrono::milliseconds later(std::chrono::milliseconds time) { return time + std::chrono::milliseconds(5); }
int twice(const std::function<int(int)> &callback) { return callback(1) + callback(2); }
double root(double value) { return std::sqrt(value); }

int weigh(int channel)
{
    int grams = 0;

    if (scale_read(channel, &grams) != 0)
        bell_ring(2);
    return grams;
}

void require_open(bool is_open) { if (!is_open) throw std::logic_error("the shop is closed"); }
void quit(int code) { std::printf("bye\n"); std::exit(code); }
void idle() {}
void hush() { if (discount < 0) bell_ring(1); }
void give_back(int *number) { std::free(number); }

}
