#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace sim {

enum class Mode { Off, Standby, Nominal, Safe };
enum class Event { PowerOn, PowerOff, Start, Stop, Fault, Recover };

std::optional<Event> parse_command(std::string_view command);

class ModeMachine {
public:
    /// False if the event means nothing in the current mode, or the guard refuses the change.
    bool handle(Event event);
    void set_guard(std::function<bool(Mode from, Mode to)> guard) { guard_ = std::move(guard); }

    Mode mode() const { return mode_; }
    int faults() const { return faults_; }

private:
    std::optional<Mode> next(Event event) const;

    Mode mode_ = Mode::Off;
    int faults_ = 0;
    std::function<bool(Mode, Mode)> guard_;
};

}
