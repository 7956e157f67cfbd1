/* How one exact number compares with another. They are unordered if either is missing. */
#define MODEL_BELOW (-1)
#define MODEL_EQUAL 0
#define MODEL_ABOVE 1
#define MODEL_UNORDERED 2

/* The number sign * sum(limbs[i] * 2^(32 * (low + i))). No limb at either end is 0, and zero has low == 0. */
typedef struct { int32_t sign; int32_t low; int32_t count; uint32_t limbs[MODEL_LIMBS]; } model_big;

/* A fraction, which no operation rounds. It is missing if its denominator is zero. */
typedef struct { model_big numerator; model_big denominator; } model_exact;

/* Give a new number's limbs values, so that an analyser need not know that only those in use are read. Zeros would do,
 * but compilers turn a loop that writes zeros into a call of memset. */
static void model_big_prepare(model_big *big)
{
    for (int32_t i = 0; i < MODEL_LIMBS; i++) {
        big->limbs[i] = (uint32_t)i;
    }
}

static void model_exact_prepare(model_exact *number)
{
    model_big_prepare(&number->numerator);
    model_big_prepare(&number->denominator);
}

/* Start a number. Its limbs are then pushed, from the one at the place `low` upwards. */
static void model_big_start(model_big *big, int32_t low)
{
    big->low = low;
    big->count = 0;
}

static void model_big_push(model_big *big, uint32_t limb)
{
    if ((big->count == 0) && (limb == 0u)) {
        big->low++;
    } else {
        if (big->count < MODEL_LIMBS) {
            big->limbs[big->count] = limb;
            big->count++;
        }
    }
}

static void model_big_finish(model_big *big, int32_t sign)
{
    for (int32_t i = 0; (i < MODEL_LIMBS) && (big->count > 0) && (big->limbs[big->count - 1] == 0u); i++) {
        big->count--;
    }
    big->sign = (big->count > 0) ? sign : 0;
    big->low = (big->count > 0) ? big->low : 0;
}

/* The limb that stands for 2^(32 * place). */
static uint32_t model_big_limb(const model_big *big, int32_t place)
{
    const int32_t index = place - big->low;
    return ((index >= 0) && (index < big->count)) ? big->limbs[index] : 0u;
}

/* The place of the lowest limb of two numbers. */
static int32_t model_big_low(const model_big *a, const model_big *b)
{
    return (a->low < b->low) ? a->low : b->low;
}

/* The place just above the highest limb of two numbers. */
static int32_t model_big_top(const model_big *a, const model_big *b)
{
    return ((a->low + a->count) > (b->low + b->count)) ? (a->low + a->count) : (b->low + b->count);
}

/* Set a number to 0 or 1. */
static void model_big_flag(model_big *big, bool one)
{
    big->sign = 0;
    if (one) {
        big->sign = 1;
    }
    big->low = 0;
    big->count = big->sign;
    big->limbs[0] = 1u;
}

static void model_big_copy(model_big *big, const model_big *other)
{
    model_big_start(big, other->low);
    for (int32_t i = 0; (i < MODEL_LIMBS) && (i < other->count); i++) {
        model_big_push(big, other->limbs[i]);
    }
    big->sign = other->sign;
}

/* The sign of |a| - |b|. */
static int32_t model_big_compare_sizes(const model_big *a, const model_big *b)
{
    const int32_t low = model_big_low(a, b);
    const int32_t top = model_big_top(a, b);
    int32_t order = 0;
    for (int32_t i = 0; (i < MODEL_LIMBS) && (i < (top - low)) && (order == 0); i++) {
        const uint32_t first = model_big_limb(a, (top - 1) - i);
        const uint32_t second = model_big_limb(b, (top - 1) - i);
        if (first > second) {
            order = 1;
        }
        if (first < second) {
            order = -1;
        }
    }
    return order;
}

/* sum = a + b, where sum is neither of them. A difference adds the two's complement of the smaller. */
static void model_big_add(model_big *sum, const model_big *a, const model_big *b)
{
    const bool swapped = model_big_compare_sizes(a, b) < 0;
    const model_big *larger = swapped ? b : a;
    const model_big *smaller = swapped ? a : b;
    const uint32_t flip = (a->sign == b->sign) ? 0u : 0xFFFFFFFFu;
    const int32_t low = model_big_low(a, b);
    const int32_t top = model_big_top(a, b);
    uint64_t carry = (uint64_t)flip & 1u;
    model_big_start(sum, low);
    for (int32_t i = 0; (i < MODEL_LIMBS) && (i <= (top - low)); i++) {
        const uint32_t addend = model_big_limb(smaller, low + i) ^ flip;
        carry += (uint64_t)model_big_limb(larger, low + i) + addend;
        model_big_push(sum, (uint32_t)carry);
        carry >>= 32u;
    }
    model_big_finish(sum, larger->sign);
}

/* product = a * b, column by column, where product is neither of them. */
static void model_big_multiply(model_big *product, const model_big *a, const model_big *b)
{
    uint64_t carry = 0u;
    model_big_start(product, a->low + b->low);
    for (int32_t column = 0; (column < MODEL_LIMBS) && (column < (a->count + b->count)); column++) {
        uint64_t next = 0u;
        for (int32_t i = 0; (i < MODEL_LIMBS) && (i < a->count); i++) {
            const int32_t j = column - i;
            if ((j >= 0) && (j < b->count)) {
                const uint64_t part = (uint64_t)a->limbs[i] * b->limbs[j];
                carry += part & 0xFFFFFFFFu;
                next += part >> 32u;
            }
        }
        model_big_push(product, (uint32_t)carry);
        carry = (carry >> 32u) + next;
    }
    model_big_finish(product, a->sign * b->sign);
}

/* Set a number to a double's value, which is significand * 2^(offset - 34 * 32). Unless finite, it is missing. */
static void model_exact_set(model_exact *number, double value)
{
    union { double real; uint64_t bits; } view;
    view.real = value;
    const uint32_t exponent = (uint32_t)(view.bits >> 52u) & 0x7FFu;
    const uint64_t fraction = view.bits & 0xFFFFFFFFFFFFFu;
    const uint64_t significand = (exponent == 0u) ? fraction : (fraction | 0x10000000000000u);
    const uint32_t offset = (exponent == 0u) ? 14u : (exponent + 13u);
    const uint32_t place = offset >> 5u;
    const uint32_t shift = offset & 31u;
    const uint32_t lowest = 32u - shift;
    const uint64_t upper = significand >> lowest;
    model_exact_prepare(number);
    model_big_start(&number->numerator, (int32_t)place - 34);
    if (exponent != 0x7FFu) {
        model_big_push(&number->numerator, (uint32_t)significand << shift);
        model_big_push(&number->numerator, (uint32_t)upper);
        model_big_push(&number->numerator, (uint32_t)(upper >> 32u));
    }
    model_big_finish(&number->numerator, ((view.bits >> 63u) == 0u) ? 1 : -1);
    model_big_flag(&number->denominator, exponent != 0x7FFu);
}

static void model_exact_copy(model_exact *number, const model_exact *other)
{
    model_big_copy(&number->numerator, &other->numerator);
    model_big_copy(&number->denominator, &other->denominator);
}

/* number += sign * other */
static void model_exact_combine(model_exact *number, int32_t sign, const model_exact *other)
{
    model_big left;
    model_big right;
    model_big_prepare(&left);
    model_big_prepare(&right);
    model_big_multiply(&left, &number->numerator, &other->denominator);
    model_big_multiply(&right, &other->numerator, &number->denominator);
    right.sign *= sign;
    model_big_add(&number->numerator, &left, &right);
    model_big_multiply(&left, &number->denominator, &other->denominator);
    model_big_copy(&number->denominator, &left);
}

static void model_exact_add(model_exact *number, const model_exact *other)
{
    model_exact_combine(number, 1, other);
}

static void model_exact_subtract(model_exact *number, const model_exact *other)
{
    model_exact_combine(number, -1, other);
}

static void model_exact_multiply(model_exact *number, const model_exact *other)
{
    model_exact product;
    model_exact_prepare(&product);
    model_big_multiply(&product.numerator, &number->numerator, &other->numerator);
    model_big_multiply(&product.denominator, &number->denominator, &other->denominator);
    model_exact_copy(number, &product);
}

/* The quotient is missing if the divisor is missing or zero. */
static void model_exact_divide(model_exact *number, const model_exact *other)
{
    model_exact quotient;
    model_exact_prepare(&quotient);
    model_big_multiply(&quotient.numerator, &number->numerator, &other->denominator);
    model_big_multiply(&quotient.denominator, &number->denominator, &other->numerator);
    if (other->denominator.sign == 0) {
        model_big_flag(&quotient.denominator, false);
    }
    model_exact_copy(number, &quotient);
}

static void model_exact_absolute(model_exact *number)
{
    number->numerator.sign *= number->numerator.sign;
    number->denominator.sign *= number->denominator.sign;
}

/* A missing number becomes zero. */
static void model_exact_or_zero(model_exact *number)
{
    if (number->denominator.sign == 0) {
        model_big_flag(&number->numerator, false);
        model_big_flag(&number->denominator, true);
    }
}

/* Whether a is below, equal to or above b, or else unordered. */
static int32_t model_exact_order(const model_exact *a, const model_exact *b)
{
    const int32_t sign = a->denominator.sign * b->denominator.sign;
    int32_t order = MODEL_UNORDERED;
    if (sign != 0) {
        model_big left;
        model_big right;
        model_big_prepare(&left);
        model_big_prepare(&right);
        model_big_multiply(&left, &a->numerator, &b->denominator);
        model_big_multiply(&right, &b->numerator, &a->denominator);
        if (left.sign == right.sign) {
            order = sign * left.sign * model_big_compare_sizes(&left, &right);
        } else {
            order = (left.sign > right.sign) ? sign : -sign;
        }
    }
    return order;
}

/* Take the other number if it lies on the given side. The result is missing if either is. */
static void model_exact_prefer(model_exact *number, int32_t side, const model_exact *other)
{
    if ((other->denominator.sign == 0) || (model_exact_order(other, number) == side)) {
        model_exact_copy(number, other);
    }
}

static void model_exact_minimum(model_exact *number, const model_exact *other)
{
    model_exact_prefer(number, MODEL_BELOW, other);
}

static void model_exact_maximum(model_exact *number, const model_exact *other)
{
    model_exact_prefer(number, MODEL_ABOVE, other);
}

/* How a number compares with a double. */
static int32_t model_order_to(const model_exact *number, double bound)
{
    model_exact other;
    model_exact_set(&other, bound);
    return model_exact_order(number, &other);
}

/* score += weight * term, unless the term is missing. The term is used up. */
static void model_add_multiple(model_exact *score, double weight, model_exact *term)
{
    model_exact product;
    model_exact_or_zero(term);
    model_exact_set(&product, weight);
    model_exact_multiply(&product, term);
    model_exact_add(score, &product);
}

/* score += weight * value, unless the value is missing. */
static void model_add_product(model_exact *score, double weight, double value)
{
    model_exact term;
    model_exact_set(&term, value);
    model_add_multiple(score, weight, &term);
}

/* The decision rule. Scores enter in the order of their classes, and the last one to pass the bar wins. The bar is 0,
 * or else it rises: then it is the highest score so far. It lies from `low` to `high`, as a score may not be exact. */
typedef struct { model_exact low; model_exact high; int32_t winner; bool rises; bool strict; } model_contest;

/* A bar that rises is missing at first, and then every score passes it. */
static void model_contest_start(model_contest *contest, int32_t winner, bool rises, bool strict)
{
    model_exact_prepare(&contest->low);
    model_exact_prepare(&contest->high);
    model_big_flag(&contest->low.numerator, false);
    model_big_flag(&contest->low.denominator, !rises);
    model_exact_copy(&contest->high, &contest->low);
    contest->winner = winner;
    contest->rises = rises;
    contest->strict = strict;
}

/* Enter a score of the class `label` that lies from `low` to `high`. */
static void model_contest_enter(model_contest *contest, int32_t label, const model_exact *low, const model_exact *high)
{
    const int32_t needed = contest->strict ? MODEL_ABOVE : MODEL_EQUAL;
    if (model_exact_order(low, &contest->high) >= needed) {
        contest->winner = label;
    }
    if ((contest->winner != label) && (model_exact_order(high, &contest->low) >= needed)) {
        contest->winner = MODEL_TOO_CLOSE;
    }
    if (contest->rises && (model_exact_order(low, &contest->low) >= MODEL_ABOVE)) {
        model_exact_copy(&contest->low, low);
    }
    if (contest->rises && (model_exact_order(high, &contest->high) >= MODEL_ABOVE)) {
        model_exact_copy(&contest->high, high);
    }
}

static int32_t model_contest_winner(const model_contest *contest)
{
    return contest->winner;
}
