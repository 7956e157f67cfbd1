/* Starts `main` on a Cortex-M under QEMU, which has loaded the data already, and reports through semihosting. */

#include <stdint.h>

extern uint32_t stack_top;
int main(void);
void _start(void);
void print(const char *text);

static void ask_host(uint32_t operation, uint32_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uint32_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text)
{
    ask_host(0x04u, (uint32_t)text);
}

static void fail(void)
{
    ask_host(0x18u, 0x20023u);
}

void _start(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88u |= 0xFu << 20; /* switches the floating-point unit on */
    __asm__ volatile("dsb; isb");
#endif
    if (main() == 0) {
        ask_host(0x18u, 0x20026u);
    }
    fail();
}

/* The stack, the reset, and the faults. */
__attribute__((section(".vectors"), used)) static const void *const vectors[] = {&stack_top, _start, fail, fail};
