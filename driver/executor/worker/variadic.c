/* The further arguments of the function that an input calls.
 *
 * Their types are not known until the code takes them. So the caller passes none, and each va_arg
 * is pointed at the input's value for that position and type. What a run read is what its test
 * will pass. */
#include "worker.h"

#define POSITIONS 8

#ifdef __i386__
struct list { uintptr_t next; };
#define LIST(arguments) ((const struct list *)&(arguments))
#else
#define LIST(arguments) ((const struct list *)(arguments))
/* va_list on x86-64. With both offsets at their ends, the next argument is at `next`. */
struct list { unsigned integer_offset, real_offset; uintptr_t next; void *registers; };
#define INTEGER_END 48
#define REAL_END 176
#endif

void __evocov_variadic(char *rows, unsigned row_size, const struct __evocov_column *columns, unsigned count)
{
    w.variadic.rows = (uintptr_t)rows;
    w.variadic.row_size = row_size;
    w.variadic.columns = columns;
    w.variadic.count = count;
}

/* The lists of calls within the code under test lie below the frame of its first function. */
static bool is_of_input(const struct list *list)
{
    return w.is_running && (is_in_objects(list->next) || list->next > w.entry_frame);
}

bool is_input_list(__builtin_va_list arguments)
{
    return is_of_input(LIST(arguments));
}

void *__evocov_va_arg(void *pointer, unsigned tag)
{
    struct list *list = pointer;
    uintptr_t position;

    check_range(list, sizeof *list, true);
    if (!is_of_input(list))
        return list;
    position = is_in_objects(list->next) && w.variadic.count > 0 ? (list->next - 1 - w.variadic.rows) / w.variadic.row_size + 1 : 0;
    for (uint32_t column = 0; column < w.variadic.count && position < POSITIONS; column++) {
        if (w.variadic.columns[column].__evocov_tag == tag) {
#ifndef __i386__
            list->integer_offset = INTEGER_END;
            list->real_offset = REAL_END;
#endif
            list->next = w.variadic.rows + position * w.variadic.row_size + w.variadic.columns[column].__evocov_offset;
            return list;
        }
    }
    fault(STATUS_DISCARDED, "takes an argument that no test can pass", 0);
}
