/* Comes before the code under test, and sends what it asks of the processor to machine.c. In
 * assembly that is done by macros of the assembler, which take precedence over instructions. */
#ifdef __cplusplus
extern "C" {
#endif
int __evocov_processor_has(const char *);
unsigned long long __evocov_counter(void);
unsigned long long __evocov_counter_and_core(unsigned *);
unsigned long long __evocov_register(void);
int __evocov_random(void *, unsigned);
#ifdef __cplusplus
}
#endif

#define __builtin_cpu_supports __evocov_processor_has
#define __builtin_cpu_is __evocov_processor_has
#define __builtin_readcyclecounter __evocov_counter
#define __builtin_readsteadycounter __evocov_counter
#define __rdtsc __evocov_counter
#define __builtin_ia32_rdtsc __evocov_counter
#define __builtin_ia32_rdtscp __evocov_counter_and_core
#define __builtin_ia32_rdpmc(number) ((void)(number), __evocov_counter())
#define __builtin_ia32_xgetbv(number) ((void)(number), __evocov_register())
#define __builtin_ia32_rdpid() ((unsigned)__evocov_register())
#define __builtin_ia32_rdrand16_step(to) __evocov_random(to, 2)
#define __builtin_ia32_rdrand32_step(to) __evocov_random(to, 4)
#define __builtin_ia32_rdrand64_step(to) __evocov_random(to, 8)
#define __builtin_ia32_rdseed16_step(to) __evocov_random(to, 2)
#define __builtin_ia32_rdseed32_step(to) __evocov_random(to, 4)
#define __builtin_ia32_rdseed64_step(to) __evocov_random(to, 8)

#define __EVOCOV_INSTRUCTION(lower, upper, operand, body) \
    __asm__(".macro " lower " " operand "\n" body ".endm\n.macro " upper " " operand "\n" body ".endm");
#define __EVOCOV_ANSWER(offset, to) "mov __evocov_answer + " #offset ", " to "\n"
#define __EVOCOV_PAIR __EVOCOV_ANSWER(0, "%eax") __EVOCOV_ANSWER(4, "%edx")
/* The carry flag says whether there was a number. */
#define __EVOCOV_RANDOM "call __evocov_ask_random\n" __EVOCOV_ANSWER(0, "\\to") "btl $0, __evocov_answer + 8\n"

__EVOCOV_INSTRUCTION("cpuid", "CPUID", "",
                     "mov %eax, __evocov_answer\ncall __evocov_ask_identity\n" __EVOCOV_PAIR
                     __EVOCOV_ANSWER(8, "%ecx") __EVOCOV_ANSWER(12, "%ebx"))
__EVOCOV_INSTRUCTION("rdtsc", "RDTSC", "", "call __evocov_ask_counter\n" __EVOCOV_PAIR)
__EVOCOV_INSTRUCTION("rdpmc", "RDPMC", "", "call __evocov_ask_counter\n" __EVOCOV_PAIR)
__EVOCOV_INSTRUCTION("rdtscp", "RDTSCP", "", "call __evocov_ask_counter\n" __EVOCOV_PAIR __EVOCOV_ANSWER(8, "%ecx"))
__EVOCOV_INSTRUCTION("xgetbv", "XGETBV", "", "call __evocov_ask_register\n" __EVOCOV_PAIR)
__EVOCOV_INSTRUCTION("rdpid", "RDPID", "to", "call __evocov_ask_register\n" __EVOCOV_ANSWER(0, "\\to"))
__EVOCOV_INSTRUCTION("rdrand", "RDRAND", "to", __EVOCOV_RANDOM)
__EVOCOV_INSTRUCTION("rdseed", "RDSEED", "to", __EVOCOV_RANDOM)
