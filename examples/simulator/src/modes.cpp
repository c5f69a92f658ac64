#include "sim/modes.hpp"

namespace sim {

namespace {

/// After so many, only a power cycle leaves the safe mode.
constexpr int most_faults = 2;

}

std::optional<Event> parse_command(std::string_view command)
{
    if (command == "on")
        return Event::PowerOn;
    if (command == "off")
        return Event::PowerOff;
    if (command == "recover")
        return Event::Recover;
    return std::nullopt;
}

bool ModeMachine::handle(Event event)
{
    const std::optional<Mode> to = next(event);
    if (!to)
        return false;
    if (*to != Mode::Safe && guard_ && !guard_(mode_, *to))
        return false;
    if (*to == Mode::Safe)
        faults_++;
    if (*to == Mode::Off)
        faults_ = 0;
    mode_ = *to;
    return true;
}

std::optional<Mode> ModeMachine::next(Event event) const
{
    if (mode_ == Mode::Off)
        return event == Event::PowerOn ? std::optional(Mode::Standby) : std::nullopt;
    switch (event) {
    case Event::PowerOff:
        return Mode::Off;
    case Event::Fault:
        return Mode::Safe;
    case Event::Start:
        if (mode_ == Mode::Standby)
            return Mode::Nominal;
        break;
    case Event::Stop:
        if (mode_ == Mode::Nominal)
            return Mode::Standby;
        break;
    case Event::Recover:
        if (mode_ == Mode::Safe && faults_ < most_faults)
            return Mode::Standby;
        break;
    default:
        break;
    }
    return std::nullopt;
}

}
