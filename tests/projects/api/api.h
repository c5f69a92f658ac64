struct stack;
struct ring { unsigned char data[8]; unsigned head; };
struct session;

struct stack *stack_new(void);
void stack_push(struct stack *stack, int item);
void ring_init(struct ring *ring);
void ring_put(struct ring *ring, unsigned char byte);
int session_open(struct session **out, int level);
int session_level(const struct session *session);
