class Tally {
public:
    Tally();
    ~Tally();
    Tally(const Tally &) = delete;
    void add(int more);
    int total() const;

private:
    int *sum;
};
