// Everyday idioms of C++, each of which a test must get past.
#include <condition_variable>
#include <memory>
#include <string>
#include <vector>

struct Order {
    std::string article;
    int quantity = 0;
};

class Price {
public:
    explicit Price(int cents) : cents_(cents) {}
    bool is_free() const { return cents_ == 0; }

private:
    int cents_;
};

int bulk_orders(const std::vector<Order> &orders);
int gifts(const std::vector<Price> &prices);
std::vector<Order> basket(int quantity);

// It refers to the string that it is made from.
class Label {
public:
    Label(const std::string &text) : text_(text.c_str()) {}
    bool is_comment() const { return text_[0] == '#' ? true : false; }

private:
    const char *text_;
};

class Status {
public:
    Status() = default;
    static Status failure();
    bool ok() const { return code_ == 0; }

private:
    int code_ = 0;
};

struct Stock {
    virtual ~Stock() {}
    virtual bool find(int article, int &count) = 0;
    virtual Status take(int article) = 0;
};

int sell(Stock &stock, int article);

class Till {
public:
    static int open(int number, std::unique_ptr<Till> *till);
    bool is_express() const;

private:
    explicit Till(int number) : number_(number) {}
    int number_;
    std::condition_variable free_;
};

template <class T, int N> class Shelf {
public:
    explicit Shelf(int used) : used_(used) {}
    bool put(const T &) { return put(); }
    bool put() { return used_ < N ? ++used_ > 0 : false; }

private:
    int used_;
};

// A library that comes without its sources.
class Printer {
public:
    int paper();
    void print(const char *text);
};

extern Printer printer;

bool print_receipt();

extern "C" {
typedef struct scale scale;
scale *scale_find(int number);
int scale_grams(scale *it);
}

bool is_heavy();

class Total {
public:
    explicit Total(int cents) : cents_(cents) {}
    bool is_a() const { return false; }
    bool is_b() const { return false; }
    bool is_c() const { return false; }
    bool is_d() const { return false; }
    bool is_e() const { return false; }
    bool is_f() const { return false; }
    bool is_g() const { return false; }
    bool is_h() const { return false; }
    int cents() const { return cents_; }
    long long_cents() const { return cents_; }

private:
    int cents_;
};

Total postage();
