/* Comes first in a file whose functions are called from assembly, with any register in use. They
 * use no floating-point register and call only what is inlined, so they have few to save. The file
 * must end with `#pragma clang attribute pop`. */
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wexcessive-regsave"
#pragma clang attribute push(__attribute__((target("general-regs-only"))), apply_to = function)

#define KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
