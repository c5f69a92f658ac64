// Standard types, as parameters and as results.
#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace values {

struct Point { int x, y; };
struct Options { std::string name; int retries = 3; };

std::string greet(const std::string &name) { return name == "root" ? "no" : "hello " + name; }
bool has_prefix(std::string_view text) { if (text.starts_with("ab")) return true; return false; }
void shout(std::string &text) { if (!text.empty() && text.back() == 'x') text += "!"; }

std::vector<int> evens(const std::vector<int> &all)
{
    std::vector<int> kept;
    std::copy_if(all.begin(), all.end(), std::back_inserter(kept), [](int it) { return it > 0 && it % 2 == 0; });
    return kept;
}

void trim(std::vector<std::string> &words) { if (words.size() > 1 && words.back() == "end") words.pop_back(); }
std::array<int, 2> ordered(std::array<int, 2> two) { if (two[0] > two[1]) return {two[1], two[0]}; return two; }
int third(std::span<const int> items) { if (items.size() > 2 && items[2] == 7) return 1; return 0; }

int lookup(const std::map<std::string, int> &table)
{
    auto found = table.find("key");
    if (found == table.end())
        return -1;
    return found->second;
}

std::map<int, std::string> names(int count) { if (count == 2) return {{1, "one"}, {2, "two"}}; return {}; }
std::set<int> with_five(std::set<int> set) { if (set.count(4)) set.insert(5); return set; }
std::pair<int, bool> half(std::pair<int, int> two) { if (two.second == 9) return {two.first / 2, true}; return {0, false}; }
std::tuple<int, char, std::string> echo(std::tuple<int, char, std::string> all) { if (std::get<1>(all) == 'q') return {}; return all; }
std::optional<Point> mirrored(std::optional<Point> point) { if (point && point->x == 3) return Point{point->y, 3}; return {}; }
std::unique_ptr<int> boxed(std::unique_ptr<int> box) { if (box && *box == 11) return box; return nullptr; }
int shared(const std::shared_ptr<int> &box) { if (box && *box == 12) return 1; return 0; }
int twice(const std::function<int(int)> &callback) { if (callback && callback(1) == 5 && callback(2) == 6) return 1; return 0; }
void swap_if_less(int &left, Point &right) { if (left < right.x) std::swap(left, right.x); }
int attempts(const Options &options) { if (options.name == "once" && options.retries > 5) return 1; return options.retries; }

int read_sum(std::istream &in)
{
    int left, right;
    if (in >> left >> right)
        return left > right;
    return -1;
}

void write(std::ostream &out, int number) { if (number == 42) out << "answer " << number << std::endl; }

}
