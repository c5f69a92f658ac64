#pragma once

#include <chrono>
#include <string>

namespace sim {

using Time = std::chrono::milliseconds;

/// Anything that the scheduler advances.
class Model {
public:
    virtual ~Model() = default;

    virtual std::string name() const = 0;
    /// False if the model has failed.
    virtual bool step(Time elapsed) = 0;
};

}
