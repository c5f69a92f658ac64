#pragma once

#include "sim/model.hpp"

namespace sim {

class Battery : public Model {
public:
    explicit Battery(int capacity_joules);

    std::string name() const override { return "battery"; }
    bool step(Time elapsed) override;

    /// A negative load charges the battery.
    void set_load(int watts);
    int percent() const;

private:
    void clamp();

    long long capacity_millijoules_;
    long long charge_millijoules_;
    int load_watts_ = 0;
};

}
