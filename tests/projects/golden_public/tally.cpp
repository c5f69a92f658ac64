#include "tally.hpp"

static int clamped(int more) { return more < 0 ? 0 : more; }

Tally::Tally() : sum(new int(0)) {}
Tally::~Tally() { delete sum; }

void Tally::add(int more)
{
    int *next = new int(*sum + clamped(more));
    delete sum;
    sum = next;
}

int Tally::total() const { return *sum; }
