#define LIMIT 9
