/* What thunks are written with. It follows text that is preprocessed already, so it has no directive.
 * The worker's objects.c defines and explains the functions. */
extern "C" {
void evocov_attempt(void (*)(char *, const unsigned *), char *, const unsigned *);
void evocov_call_starts(void);
void evocov_call_ends(void);
void evocov_stub_given(const volatile void *, decltype(sizeof 0));
int evocov_observes(void);
void *evocov_room(unsigned long, unsigned long);
void evocov_made(char *, void *, int, int, unsigned, unsigned, void *, void (*)(void *));
void evocov_end_with_test(void *, void (*)(void *));
void *evocov_handle(char *, unsigned, unsigned, void *(*)(void *, unsigned, unsigned));
void *evocov_latest(unsigned);
void *evocov_present(char *);
const char *evocov_text(char *);
unsigned long evocov_count(char *, unsigned long);
void evocov_view(void (*)(const void *, char *, unsigned), const void *, char *, unsigned long, unsigned);
void evocov_put(char *, const void *, unsigned long);
void evocov_put_string(char *, const char *);
void evocov_put_text(char *, const char *, unsigned long);
char *evocov_put_item(char *, unsigned long);
char *evocov_put_items(char *, unsigned long long *, unsigned long);
}

namespace evocov {

template <class T> struct Unqualified { typedef T type; };
template <class T> struct Unqualified<const T> : Unqualified<T> {};
template <class T> struct Unqualified<T &> : Unqualified<T> {};
template <class T> struct Unqualified<T &&> : Unqualified<T> {};
template <class T> using Bare = typename Unqualified<T>::type;

struct Room { void *start; };

template <class T> T &&moved(T &value) { return static_cast<T &&>(value); }
template <class T> T load(char *at) { return *(T *)at; }
template <class T> void put(char *at, const T &value) { T copy = value; evocov_put(at, &copy, sizeof copy); }
template <class T> void end(void *object) { static_cast<T *>(object)->~T(); }

/* What a result leads to is the caller's, and so no leak. The comma lets a call be followed by this even if it is void. */
struct Caller {};
template <class T> Caller operator,(T &&result, Caller) { return evocov_stub_given(__builtin_addressof(result), sizeof result), Caller(); }

template <class T> auto is_polymorphic(T *object) -> decltype((void)dynamic_cast<const volatile void *>(object), 1) { return 1; }
inline int is_polymorphic(...) { return 0; }

template <class T, class Loader> T filled(char *at, unsigned long stride, Loader loader)
{
    T all;
    for (unsigned long index = 0, count = evocov_count(at, stride); index < count; index++)
        all.insert(all.end(), loader(load<char *>(at) + index * stride));
    return all;
}

}

inline void *operator new(decltype(sizeof 0), evocov::Room room) { return room.start; }
inline void operator delete(void *, evocov::Room) {}

namespace evocov {

template <class T> T &lasting(T value)
{
    T *kept = ::new (Room{ evocov_room(sizeof(T), alignof(T)) }) T(moved(value));
    evocov_end_with_test(kept, end<T>);
    return *kept;
}

/* Only a compiler can construct an `initializer_list`. In libstdc++ it is a pointer and a count. */
template <class T, class Loader> T listed(char *at, unsigned long stride, Loader loader)
{
    typedef typename T::value_type Item;
    struct { Item *items; decltype(sizeof 0) count; } parts = { 0, evocov_count(at, stride) };
    T list;

    parts.items = (Item *)evocov_room(parts.count * sizeof(Item) + 1, alignof(Item));
    for (unsigned long index = 0; index < parts.count; index++) {
        Item *item = ::new (Room{ parts.items + index }) Item(loader(load<char *>(at) + index * stride));
        if (!__is_trivial(Item))
            evocov_end_with_test(item, end<Item>);
    }
    __builtin_memcpy((void *)&list, &parts, sizeof list);
    return list;
}

}
