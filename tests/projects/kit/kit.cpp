#include "kit.hpp"

#include <fstream>
#include <iostream>
#include <thread>

namespace kit {

int weight(const Value &value)
{
    if (const int *number = std::get_if<int>(&value))
        return *number > 9 ? 2 : 1;
    return std::holds_alternative<std::string>(value) ? 3 : 0;
}

Value parse(const std::string &text)
{
    if (text.empty())
        return {};
    if (text[0] == '#')
        return static_cast<int>(text.size());
    return text + "!";
}

int capitals(const std::wstring &text)
{
    int count = 0;
    for (wchar_t letter : text)
        if (letter >= L'A' && letter <= L'Z')
            count++;
    return count;
}

int spread(const int (&values)[3]) { return values[0] < values[2] ? 1 : 0; }
void clamp_all(int (&values)[2]) { for (int &value : values) if (value > 5) value = 5; }

int spaces(std::string::const_iterator first, std::string::const_iterator last)
{
    int count = 0;
    for (; first != last; ++first)
        if (*first == ' ')
            count++;
    return count;
}

int retry(bool (*attempt)(int))
{
    if (attempt == nullptr)
        return -1;
    for (int round = 1; round <= 2; round++)
        if (attempt(round))
            return round;
    return 0;
}

bool is_far(const Point &point, int Point::*axis) { return point.*axis > 100 && point.x == 0; }

int safe_reading(Sensor &sensor)
{
    try {
        return sensor.channel() == 7 ? sensor.read("mV") : sensor.read("V");
    } catch (const std::out_of_range &) {
        return -1;
    }
}

int highest(const std::vector<std::unique_ptr<Sensor>> &sensors)
{
    int best = 0;
    for (const auto &sensor : sensors)
        if (sensor && sensor->channel() > best)
            best = sensor->channel();
    return best;
}

int total(Sensor **sensors, int count)
{
    int found = 0;
    for (int at = 0; at < count; at++)
        if (sensors[at]->read("V") > 3)
            found++;
    return found;
}

bool Owner::is_hot() { return sensor_ != nullptr && sensor_->read("C") > 80; }

namespace {
class Wrapping : public Counter {
public:
    explicit Wrapping(int limit) : limit_(limit) {}
    int next() override { return value_ = value_ >= limit_ ? 0 : value_ + 1; }
private:
    int limit_, value_ = 0;
};
}
Counter *new_counter(int limit) { return new Wrapping(limit); }

int read_port(const std::string &path)
{
    std::ifstream in(path);
    int port = 0;
    if (!(in >> port))
        return -1;
    return port == 80 ? 1 : 0;
}

bool save(const std::filesystem::path &folder, int value)
{
    if (!std::filesystem::exists(folder))
        std::filesystem::create_directory(folder);
    std::ofstream out(folder / "value");
    if (!out)
        return false;
    out << "value=" << value << '\n';
    return true;
}

int ask()
{
    std::ios::sync_with_stdio(false);
    std::cout << "Sure? ";
    std::string answer;
    if (!std::getline(std::cin, answer))
        return -1;
    return answer == "yes" ? 1 : 0;
}

void Gate::open()
{
    std::lock_guard<std::mutex> lock(mutex_);
    is_open_ = true;
    opened_.notify_all();
}

bool Gate::pass(int milliseconds)
{
    std::unique_lock<std::mutex> lock(mutex_);
    if (!opened_.wait_for(lock, std::chrono::milliseconds(milliseconds), [this] { return is_open_; }))
        return false;
    return true;
}

void Gate::wait()
{
    std::unique_lock<std::mutex> lock(mutex_);
    opened_.wait(lock, [this] { return is_open_; });
}

bool back_off(int tries)
{
    if (tries > 3)
        return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return true;
}
}
