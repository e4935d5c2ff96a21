// The program that the benchmark records: two threads of a small analytics engine, instantiated
// for several key types. It takes the CPU seconds to spend on each thread, so that a recording has
// about the same number of samples on a fast machine and on a slow one.

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <deque>
#include <functional>
#include <future>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace analytics
{

using Random = std::mt19937_64;

template <typename T> struct Generator {
    static T make(Random &random)
    {
        return static_cast<T>(random() % 1500);
    }
};

template <> struct Generator<std::string> {
    static std::string make(Random &random)
    {
        static const std::array<const char *, 6> regions = {"north", "south",  "east",
                                                            "west",  "centre", "islands"};
        return std::string(regions[random() % regions.size()]) + "/warehouse-" +
               std::to_string(random() % 250);
    }
};

template <typename First, typename Second> struct Generator<std::pair<First, Second>> {
    static std::pair<First, Second> make(Random &random)
    {
        return {Generator<First>::make(random), Generator<Second>::make(random)};
    }
};

template <typename... Parts> struct Generator<std::tuple<Parts...>> {
    static std::tuple<Parts...> make(Random &random)
    {
        return {Generator<Parts>::make(random)...};
    }
};

template <typename Key> struct Order {
    Key key;
    double price;
    unsigned quantity;
};

template <typename Key> using Table = std::vector<Order<Key>>;

template <typename Key> Table<Key> load_orders(Random &random)
{
    Table<Key> orders;
    std::generate_n(std::back_inserter(orders), 2000, [&] {
        return Order<Key>{Generator<Key>::make(random), Generator<double>::make(random),
                          Generator<unsigned>::make(random)};
    });
    return orders;
}

// A tree of arithmetic over an order's columns.
template <typename Key> class Formula
{
  public:
    Formula(Random &random, unsigned depth)
    {
        if (depth > 0 && random() % 5 != 0)
            node = Sum{std::make_unique<Formula>(random, depth - 1),
                       std::make_unique<Formula>(random, depth - 1)};
        else if (random() % 2 != 0)
            node = Column([](const Order<Key> &order) { return order.price; });
        else
            node = Column([](const Order<Key> &order) { return order.quantity; });
    }

    double evaluate(const Order<Key> &order) const
    {
        if (const auto *sum = std::get_if<Sum>(&node))
            return sum->left->evaluate(order) + sum->right->evaluate(order) / 2;
        return std::get<Column>(node)(order);
    }

  private:
    using Column = std::function<double(const Order<Key> &)>;
    struct Sum {
        std::unique_ptr<Formula> left, right;
    };
    std::variant<Column, Sum> node;
};

template <typename Key> struct Query {
    virtual ~Query() = default;
    virtual double run(const Table<Key> &orders, Random &random) const = 0;
};

template <typename Key> struct MedianByKey : Query<Key> {
    double run(const Table<Key> &orders, Random &) const override
    {
        std::map<Key, std::vector<double>> prices;
        for (const auto &order : orders)
            prices[order.key].push_back(order.price);
        double total = 0;
        for (auto &[key, group] : prices) {
            const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
            std::nth_element(group.begin(), middle, group.end());
            total += *middle;
        }
        return total;
    }
};

template <typename Key> struct Ranking : Query<Key> {
    double run(const Table<Key> &orders, Random &) const override
    {
        auto ranked = orders;
        std::sort(ranked.begin(), ranked.end(),
                  [](const auto &a, const auto &b) { return a.price > b.price; });
        std::stable_sort(ranked.begin(), ranked.end(),
                         [](const auto &a, const auto &b) { return a.key < b.key; });
        return ranked.front().price;
    }
};

template <typename Key> struct Join : Query<Key> {
    double run(const Table<Key> &orders, Random &random) const override
    {
        std::multiset<Key> returned;
        for (const auto &order : load_orders<Key>(random))
            returned.insert(order.key);
        return std::accumulate(orders.begin(), orders.end(), 0.0, [&](double sum, auto &order) {
            return sum + order.price * static_cast<double>(returned.count(order.key));
        });
    }
};

template <typename Key> struct TopScores : Query<Key> {
    double run(const Table<Key> &orders, Random &random) const override
    {
        using Scored = std::pair<double, Key>;
        const Formula<Key> formula(random, 7);
        std::priority_queue<Scored, std::deque<Scored>, std::greater<>> best;
        for (const auto &order : orders) {
            best.emplace(formula.evaluate(order), order.key);
            if (best.size() > 100)
                best.pop();
        }
        return best.top().first;
    }
};

template <typename Key> struct TextSearch : Query<Key> {
    double run(const Table<Key> &orders, Random &random) const override
    {
        static const std::regex pattern(R"((north|east)/\w+-(\d+) x(\d+))");
        std::unordered_map<std::string, std::list<Key>> index;
        for (std::size_t i = 0; i < orders.size(); i += 20) {
            std::ostringstream line;
            line << Generator<std::string>::make(random) << " x" << orders[i].quantity << " at "
                 << orders[i].price;
            const std::string text = line.str();
            std::smatch match;
            if (std::regex_search(text, match, pattern))
                index[match[2]].push_back(orders[i].key);
        }
        return static_cast<double>(index.size());
    }
};

template <typename Key> double answer_queries(Random &random)
{
    std::vector<std::unique_ptr<Query<Key>>> queries;
    queries.push_back(std::make_unique<MedianByKey<Key>>());
    queries.push_back(std::make_unique<Ranking<Key>>());
    queries.push_back(std::make_unique<Join<Key>>());
    queries.push_back(std::make_unique<TopScores<Key>>());
    queries.push_back(std::make_unique<TextSearch<Key>>());

    const auto orders = load_orders<Key>(random);
    double total = 0;
    for (const auto &query : queries)
        total += query->run(orders, random);
    return total;
}

double thread_cpu_seconds()
{
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

template <typename... Keys> double serve(unsigned seed, double cpu_seconds)
{
    Random random(seed);
    double total = 0;
    while (thread_cpu_seconds() < cpu_seconds)
        total += (answer_queries<Keys>(random) + ...);
    return total;
}

} // namespace analytics

int main(int argc, char **argv)
{
    using std::pair, std::string, std::tuple;

    if (argc != 2) {
        std::cerr << "usage: workload CPU_SECONDS_PER_THREAD\n";
        return 2;
    }
    const double cpu_seconds = std::stod(argv[1]);
    const auto serve =
        analytics::serve<int, std::uint64_t, double, string, pair<int, int>, pair<string, int>,
                         tuple<short, long, float>, tuple<int, string, string>>;
    auto second_thread = std::async(std::launch::async, serve, 1, cpu_seconds);
    std::cout << serve(2, cpu_seconds) + second_thread.get() << '\n';
}
