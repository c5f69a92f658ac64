/* This text is also read after a unit has been preprocessed, so it must hold no directive. */
namespace evocov {

/* The successive results of a fake or a callback. The last repeats; with none, each is zero or empty. */
template <class T> class Script {
public:
    Script() {}
    template <class... Rest> Script(T first, Rest... rest) { add(first, rest...); }

    const T &next() const { return items_[taken_ + 1 < count_ ? taken_++ : taken_]; }
    template <class... Arguments> T operator()(Arguments &&...) const { return next(); }
    /* With no values, it leaves the place as it is. */
    void write_next(T *place) const { if (place != nullptr && count_ > 0) *place = next(); }

    /* As a container has them. It takes no more than it has room for. */
    int end() const { return count_; }
    void insert(int, T item) { if (count_ < room) items_[count_++] = item; }

private:
    static const int room = 16;

    void add() {}
    template <class... Rest> void add(T first, Rest... rest) { insert(count_, first); add(rest...); }

    T items_[room] = {};
    int count_ = 0;
    mutable int taken_ = 0;
};

}
