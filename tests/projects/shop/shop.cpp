#include "shop.hpp"

template class Shelf<char, 2>;

int bulk_orders(const std::vector<Order> &orders)
{
    int count = 0;
    for (const Order &order : orders)
        if (order.quantity > 100 && !order.article.empty())
            ++count;
    return count;
}

int gifts(const std::vector<Price> &prices) { return !prices.empty() && prices[0].is_free() ? 1 : 0; }

std::vector<Order> basket(int quantity) { return { Order{ "tea", quantity == 3 ? 12 : 1 } }; }

Status Status::failure()
{
    Status status;
    status.code_ = 1;
    return status;
}

int sell(Stock &stock, int article)
{
    int count = 0;
    if (!stock.find(article, count) || count < 5)
        return -1;
    return stock.take(article).ok() ? 0 : -2;
}

int Till::open(int number, std::unique_ptr<Till> *till)
{
    if (number < 0)
        return -1;
    till->reset(new Till(number));
    return 0;
}

bool Till::is_express() const { return number_ == 9 ? true : false; }

bool print_receipt()
{
    if (printer.paper() <= 0)
        return false;
    printer.print("thanks");
    return true;
}

bool is_heavy() { return scale_grams(scale_find(1)) > 80 ? true : false; }

Total postage() { return Total(495); }
