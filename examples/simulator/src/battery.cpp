#include "sim/battery.hpp"

#include <stdexcept>

namespace sim {

namespace {

constexpr int most_watts = 500;
constexpr Time longest_step = std::chrono::hours(1);

}

Battery::Battery(int capacity_joules)
    : capacity_millijoules_(capacity_joules * 1000LL), charge_millijoules_(capacity_millijoules_)
{
    if (capacity_joules <= 0)
        throw std::invalid_argument("a battery needs a capacity");
}

bool Battery::step(Time elapsed)
{
    if (elapsed < Time::zero() || elapsed > longest_step)
        return false;
    charge_millijoules_ -= load_watts_ * elapsed.count();
    clamp();
    return charge_millijoules_ > 0;
}

void Battery::set_load(int watts)
{
    if (watts > most_watts || watts < -most_watts)
        throw std::out_of_range("the fuse is rated at " + std::to_string(most_watts) + " W");
    load_watts_ = watts;
}

int Battery::percent() const
{
    return static_cast<int>(100 * charge_millijoules_ / capacity_millijoules_);
}

void Battery::clamp()
{
    if (charge_millijoules_ < 0)
        charge_millijoules_ = 0;
    else if (charge_millijoules_ > capacity_millijoules_)
        charge_millijoules_ = capacity_millijoules_;
}

}
