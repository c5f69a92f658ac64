/* This text is also read after a unit has been preprocessed, so it must hold no directive. */
extern "C" __attribute__((__noreturn__)) void evocov_limit(const char *);
extern "C" int evocov_logs_calls(void);

namespace evocov {

template <class T> struct IsReal { static const bool value = false; };
template <> struct IsReal<float> { static const bool value = true; };
template <> struct IsReal<double> : IsReal<float> {};
template <> struct IsReal<long double> : IsReal<float> {};

/* The calls that a fake has had, as in `open('a', 1) close()`. An argument that is no integer or text is `_`. */
class CallLog {
public:
    template <class... Arguments> void add(const char *name, const Arguments &...arguments) const
    {
        if (evocov_logs_calls()) {
            put(size_ > 0 ? " " : ""), put(name), put("(");
            list("", arguments...);
            put(")");
        }
    }
    const char *text() const { return text_; }

private:
    static const unsigned room = 200;

    template <bool> struct If {};

    void put(char letter) const
    {
        if (size_ < room) {
            text_[size_] = size_ + 3 >= room ? '.' : letter >= ' ' && letter <= '~' ? letter : '?';
            size_++;
        }
    }
    void put(const char *text) const { while (*text != 0) put(*text++); }
    void put_digits(unsigned long long number) const
    {
        if (number >= 10)
            put_digits(number / 10);
        put(static_cast<char>('0' + number % 10));
    }
    void put_text(const char *text, unsigned long long size) const
    {
        put('\'');
        for (unsigned long long at = 0; at < size && size_ < room; at++)
            put(text[at]);
        put('\'');
    }
    template <class T> void put_number(const T &number, If<true>) const
    {
        const bool is_negative = number < T();
        const unsigned long long bits = static_cast<unsigned long long>(number);

        put(is_negative ? "-" : ""), put_digits(is_negative ? 0 - bits : bits);
    }
    template <class T> void put_number(const T &, If<false>) const { put('_'); }

    template <class T> auto show(const T &text, int) const -> decltype(put_text(text.data(), text.size())) { put_text(text.data(), text.size()); }
    template <class T> auto show(const T &number, long) const -> decltype(void(static_cast<long long>(number) % 2), void(number < number))
    {
        put_number(number, If<!__is_class(T) && !IsReal<T>::value>());
    }
    template <class T> void show(const T &, ...) const { put('_'); }

    void list(const char *) const {}
    template <class First, class... Rest> void list(const char *gap, const First &first, const Rest &...rest) const
    {
        put(gap), show(first, 0), list(", ", rest...);
    }

    mutable char text_[room + 1] = {};
    mutable unsigned size_ = 0;
};

/* The successive results of a fake or a callback. The last repeats; with none, each is zero or empty. */
template <class T> class Script {
public:
    Script() {}
    template <class... Rest> Script(T first, Rest... rest) { add_all(first, rest...); }

    const T &next() const { return items_[taken_ + 1 < count_ ? taken_++ : taken_]; }
    template <class... Arguments> T operator()(Arguments &&...) const { return next(); }
    /* With no values, it leaves the place as it is. */
    void write_next(T *place) const { if (place != nullptr && count_ > 0) *place = next(); }

    void add(T item) { insert(count_, item); }

    /* As a container has them. It takes no more than it has room for. */
    int end() const { return count_; }
    void insert(int, T item) { if (count_ < room) items_[count_++] = item; }

private:
    static const int room = 16;

    void add_all() {}
    template <class... Rest> void add_all(T first, Rest... rest) { add(first), add_all(rest...); }

    T items_[room] = {};
    int count_ = 0;
    mutable int taken_ = 0;
};

}
