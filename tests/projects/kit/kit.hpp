#pragma once
#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace kit {

using Value = std::variant<std::monostate, int, std::string>;
int weight(const Value &value);
Value parse(const std::string &text);
int capitals(const std::wstring &text);
int spread(const int (&values)[3]);
void clamp_all(int (&values)[2]);
int spaces(std::string::const_iterator first, std::string::const_iterator last);
int retry(bool (*attempt)(int));

struct Point { int x, y; };
bool is_far(const Point &point, int Point::*axis);

class Sensor {
public:
    explicit Sensor(int channel) : channel_(channel) {}
    virtual ~Sensor() = default;
    virtual int read(const std::string &unit) = 0;
    int channel() const { return channel_; }
private:
    int channel_;
};
int safe_reading(Sensor &sensor);
int highest(const std::vector<std::unique_ptr<Sensor>> &sensors);
int total(Sensor **sensors, int count);

class Owner {
public:
    explicit Owner(Sensor *sensor) : sensor_(sensor) {}
    Owner(const Owner &) = delete;
    ~Owner() { delete sensor_; }
    bool is_hot();
private:
    Sensor *sensor_;
};

class Counter {
public:
    virtual ~Counter() = default;
    virtual int next() = 0;
};
Counter *new_counter(int limit);

int read_port(const std::string &path);
bool save(const std::filesystem::path &folder, int value);
int ask();

class Gate {
public:
    void open();
    bool pass(int milliseconds);
    void wait();
private:
    std::mutex mutex_;
    std::condition_variable opened_;
    bool is_open_ = false;
};
bool back_off(int tries);
}
