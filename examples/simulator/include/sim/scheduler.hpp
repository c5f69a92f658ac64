#pragma once

#include <memory>
#include <ostream>
#include <vector>

#include "sim/model.hpp"
#include "sim/modes.hpp"

namespace sim {

/// Steps each model at its own period, and tells the mode machine when one fails.
class Scheduler {
public:
    explicit Scheduler(ModeMachine &modes) : modes_(modes) {}

    void add(std::unique_ptr<Model> model, Time period);
    bool remove(const std::string &name);
    /// Gives the number of steps that were made.
    int run(Time duration);
    void print(std::ostream &out) const;

    Time now() const { return now_; }
    std::vector<std::string> failed() const;

private:
    struct Task {
        std::unique_ptr<Model> model;
        Time period;
        Time due;
        bool has_failed;
    };

    Task *earliest(Time end);

    ModeMachine &modes_;
    std::vector<Task> tasks_;
    Time now_{0};
};

}
