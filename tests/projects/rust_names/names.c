/* Names that are distinct in C, and would clash or be refused in Rust. */

struct converts { unsigned into : 3; };
struct accessors { unsigned a : 2, set_a : 2; };
struct selves { int self, self_; };
struct holder { int count; struct selves *unused; };

int type(void) { return 1; }
int type_(void) { return 2; }

int zähler;
int maß(void);
int größe(int n) { return n > zähler ? maß() : 0; }
long double länge(void) { return 1.5L; }

int f(void) { return 3; }
int address_of_f(void) { return 4; }
int (*choose(void))(void) { return f; }

void convert(struct converts *it) { it->into = 5; }
void set_both(struct accessors *it) { it->a = 1; it->set_a = 2; }
void mirror(struct selves *it) { it->self = 1; it->self_ = 2; }
int hold(struct holder *it) { return it->count == 7; }
void swap(int *ref, int *ref_) { *ref = 1; *ref_ = 2; }
