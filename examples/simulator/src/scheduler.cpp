#include "sim/scheduler.hpp"

#include <algorithm>
#include <stdexcept>

namespace sim {

namespace {

constexpr Time longest_run = std::chrono::seconds(1);

}

void Scheduler::add(std::unique_ptr<Model> model, Time period)
{
    if (!model)
        throw std::invalid_argument("no model");
    if (period <= Time::zero() || period > longest_run)
        throw std::out_of_range("bad period for " + model->name());
    tasks_.push_back({std::move(model), period, now_ + period, false});
}

bool Scheduler::remove(const std::string &name)
{
    const auto task = std::find_if(tasks_.begin(), tasks_.end(), [&](const Task &it) { return it.model->name() == name; });
    if (task == tasks_.end())
        return false;
    tasks_.erase(task);
    return true;
}

int Scheduler::run(Time duration)
{
    if (modes_.mode() == Mode::Off)
        throw std::logic_error("the power is off");
    const Time end = now_ + std::clamp(duration, Time::zero(), longest_run);
    int steps = 0;
    while (Task *task = earliest(end)) {
        task->due += task->period;
        steps++;
        if (!task->model->step(task->period)) {
            task->has_failed = true;
            modes_.handle(Event::Fault);
        }
    }
    now_ = end;
    return steps;
}

void Scheduler::print(std::ostream &out) const
{
    for (const Task &task : tasks_) {
        out << task.model->name() << " every " << task.period.count() << " ms";
        if (task.has_failed)
            out << ", failed";
        out << '\n';
    }
}

std::vector<std::string> Scheduler::failed() const
{
    std::vector<std::string> names;
    for (const Task &task : tasks_) {
        if (task.has_failed)
            names.push_back(task.model->name());
    }
    return names;
}

Scheduler::Task *Scheduler::earliest(Time end)
{
    Task *first = nullptr;
    for (Task &task : tasks_) {
        if (task.has_failed || task.due > end)
            continue;
        if (first == nullptr || task.due < first->due)
            first = &task;
    }
    return first;
}

}
