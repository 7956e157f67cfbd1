/* Prints the instructions and the stack that `answer` takes on the rows of rows.h, and then its answers. */

#include <stdint.h>
#include "rows.h" /* ROWS, rows, and answer(row) */

#define SYSTICK ((volatile uint32_t *)0xE000E010u)
#define INSTRUCTIONS_PER_TICK 40u /* the clock has 25 MHz, and an instruction takes 1 ns */
#define STACK_WORDS 65536

void print(const char *text);
static volatile int32_t answers[ROWS];

static void print_number(int32_t number)
{
    char text[14];
    char *digit = &text[13];
    *digit = 0;
    *--digit = '\n';
    for (uint32_t rest = (uint32_t)(number < 0 ? -number : number); rest != 0u || *digit == '\n'; rest /= 10u) {
        *--digit = (char)('0' + rest % 10u);
    }
    if (number < 0) {
        *--digit = '-';
    }
    print(digit);
}

int main(void)
{
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int32_t i = 1; i <= STACK_WORDS; i++) {
        top[-i] = 0xA5A5A5A5u;
    }
    SYSTICK[1] = 0xFFFFFFu;
    SYSTICK[2] = 0u;
    SYSTICK[0] = 5u;
    uint32_t ticks = 0u;
    uint32_t before = SYSTICK[2];
    for (int32_t i = 0; i < ROWS; i++) {
        answers[i] = answer(rows[i]);
        const uint32_t after = SYSTICK[2];
        ticks += (before - after) & 0xFFFFFFu;
        before = after;
    }
    int32_t words = STACK_WORDS;
    while (words > 0 && top[-words] == 0xA5A5A5A5u) {
        words--;
    }
    print_number((int32_t)((uint64_t)ticks * INSTRUCTIONS_PER_TICK / ROWS));
    print_number(4 * words);
    for (int32_t i = 0; i < ROWS; i++) {
        print_number(answers[i]);
    }
    return 0;
}
