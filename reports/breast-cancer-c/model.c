/* Written by verishape 0.1.0. After any change, run `verishape check` on its folder.
 * Routines that are the same for every model come first, then the guard, and the model's rules last. */

#include "model.h"

#include <float.h>
#include <stdbool.h>

#if defined(FLT_RADIX) && ((FLT_RADIX != 2) || (FLT_MANT_DIG != 24) || (FLT_MAX_EXP != 128))
#error This code needs float to be binary32 of IEEE 754.
#endif
#if defined(FLT_RADIX) && ((FLT_RADIX != 2) || (DBL_MANT_DIG != 53) || (DBL_MAX_EXP != 1024))
#error This code needs double to be binary64 of IEEE 754.
#endif
#if defined(FLT_EVAL_METHOD) && (FLT_EVAL_METHOD != 0) && (FLT_EVAL_METHOD != 16)
#error This code needs constants and results to have the precision of their types.
#endif
#if defined(FLT_HAS_SUBNORM) && (FLT_HAS_SUBNORM == 0)
#error This code needs subnormal numbers.
#endif
#if defined(__FINITE_MATH_ONLY__) && (__FINITE_MATH_ONLY__ != 0)
#error This code needs NaN and infinities: compile it without fast-math.
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST)
#error This code needs arithmetic as it is written: compile it without fast-math.
#endif

/* Words of 32 bits in a long number: enough for every input. */
#define MODEL_LIMBS 21

/* The build fails here if the compiler takes constants for floats, as with -fsingle-precision-constant. */
typedef char model_constants_are_doubles[(sizeof(0.5) > sizeof(0.5f)) ? 1 : -1];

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

static void model_exact_multiply(model_exact *number, const model_exact *other)
{
    model_exact product;
    model_exact_prepare(&product);
    model_big_multiply(&product.numerator, &number->numerator, &other->numerator);
    model_big_multiply(&product.denominator, &number->denominator, &other->denominator);
    model_exact_copy(number, &product);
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

static void model_formula_1(const model_real inputs[], model_exact *value)
{
    model_exact parts[1];
    model_exact_set(value, 6.0);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
}

static void model_formula_2(const model_real inputs[], model_exact *value)
{
    model_exact parts[1];
    model_exact_set(value, 8.0);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
}

static void model_formula_3(const model_real inputs[], model_exact *value)
{
    model_exact parts[1];
    model_exact_set(value, 2.4);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
}

static void model_formula_4(const model_real inputs[], model_exact *value)
{
    model_exact parts[1];
    model_exact_set(value, 3.5);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
    model_exact_set(&parts[0], (double)inputs[MODEL_IN_RADIUS]);
    model_exact_multiply(value, &parts[0]);
}

/* How formulas compare, exactly. */
static void model_compare_for_guard(const model_real inputs[], int32_t orders[])
{
    model_exact value;
    model_exact other;
    model_formula_1(inputs, &value);
    model_exact_set(&other, (double)inputs[MODEL_IN_PERIMETER]);
    orders[0] = model_exact_order(&value, &other);
    model_exact_set(&value, (double)inputs[MODEL_IN_PERIMETER]);
    model_formula_2(inputs, &other);
    orders[1] = model_exact_order(&value, &other);
    model_formula_3(inputs, &value);
    model_exact_set(&other, (double)inputs[MODEL_IN_AREA]);
    orders[2] = model_exact_order(&value, &other);
    model_exact_set(&value, (double)inputs[MODEL_IN_AREA]);
    model_formula_4(inputs, &other);
    orders[3] = model_exact_order(&value, &other);
}

/* The values that a feature may take, and the line of the spec that says so. */
typedef struct { model_real low; model_real high; int32_t line; int16_t feature; } model_limit;

static const model_limit model_limits[10] = {
    {5.0f, 40.0f, 11, MODEL_IN_RADIUS},
    {10.0f, 55.0f, 12, MODEL_IN_TEXTURE},
    {40.0f, 270.0f, 13, MODEL_IN_PERIMETER},
    {100.0f, 4500.0f, 14, MODEL_IN_AREA},
    {0.05f, 0.25f, 15, MODEL_IN_SMOOTHNESS},
    {0.0f, 1.1999999f, 16, MODEL_IN_COMPACTNESS},
    {0.0f, 1.4f, 17, MODEL_IN_CONCAVITY},
    {0.0f, 0.32f, 18, MODEL_IN_CONCAVE_POINTS},
    {0.1f, 0.7f, 19, MODEL_IN_SYMMETRY},
    {0.040000003f, 0.25f, 20, MODEL_IN_FRACTAL_DIMENSION},
};

/* The line of the domain that an input breaks, or 0. */
static int32_t model_domain_line(const model_real inputs[])
{
    int32_t line = 0;
    for (int32_t i = 0; i < 10; i++) {
        const model_real value = inputs[model_limits[i].feature];
        const bool within = (value >= model_limits[i].low) && (value <= model_limits[i].high);
        if (!within) {
            line = model_limits[i].line;
        }
    }
    return line;
}

/* The line of an assumption that an input of the domain breaks, or 0. */
static int32_t model_assumption_line(const model_real inputs[])
{
    int32_t orders[4];
    model_compare_for_guard(inputs, orders);
    int32_t line = 0;
    /* Line 7: 6 * radius <= perimeter <= 8 * radius */
    if (!(((orders[0] == MODEL_BELOW) || (orders[0] == MODEL_EQUAL)) && ((orders[1] == MODEL_BELOW) ||
        (orders[1] == MODEL_EQUAL)))) {
        line = 7;
    }
    /* Line 7: 2.4 * radius * radius <= area <= 3.5 * radius * radius */
    if (!(((orders[2] == MODEL_BELOW) || (orders[2] == MODEL_EQUAL)) && ((orders[3] == MODEL_BELOW) ||
        (orders[3] == MODEL_EQUAL)))) {
        line = 7;
    }
    return line;
}

int32_t model_broken_line(const model_real inputs[MODEL_FEATURES])
{
    const int32_t line = model_domain_line(inputs);
    return (line == 0) ? model_assumption_line(inputs) : line;
}

/* The class of an input that has passed the guard. Each of the sums is a score, in units of 1/8. */
static int32_t model_decide(const model_real inputs[])
{
    int32_t sums[1];
    sums[0] = -15;

    /* Add 5.5 if radius >= 20. For large. */
    if (inputs[MODEL_IN_RADIUS] >= 20.0f) {
        sums[0] += 44;
    }

    /* Add -2.75 if area <= 900 and compactness > 0.08 and concave_points <= 0.132 */
    if ((inputs[MODEL_IN_AREA] <= 900.0f) && (inputs[MODEL_IN_COMPACTNESS] > 0.08f) &&
        (inputs[MODEL_IN_CONCAVE_POINTS] <= 0.132f)) {
        sums[0] -= 22;
    }

    /* Add -2.75 if radius <= 13 and texture <= 30 and perimeter <= 85 and area <= 520 and concave_points <= 0.08.
     * For small. */
    if ((inputs[MODEL_IN_RADIUS] <= 13.0f) && (inputs[MODEL_IN_TEXTURE] <= 30.0f) &&
        (inputs[MODEL_IN_PERIMETER] <= 85.0f) && (inputs[MODEL_IN_AREA] <= 520.0f) &&
        (inputs[MODEL_IN_CONCAVE_POINTS] <= 0.08f)) {
        sums[0] -= 22;
    }

    /* Add 2.5 if texture > 23 */
    if (inputs[MODEL_IN_TEXTURE] > 23.0f) {
        sums[0] += 20;
    }

    /* Add 2.5 if area > 727 and smoothness > 0.1085 */
    if ((inputs[MODEL_IN_AREA] > 727.0f) && (inputs[MODEL_IN_SMOOTHNESS] > 0.1085f)) {
        sums[0] += 20;
    }

    /* Add -2 if 0.21 < symmetry <= 0.2963 */
    if ((inputs[MODEL_IN_SYMMETRY] > 0.21f) && (inputs[MODEL_IN_SYMMETRY] <= 0.2963f)) {
        sums[0] -= 16;
    }

    /* Add -1.75 if radius <= 16.5 and concave_points <= 0.18 and fractal_dimension > 0.072 */
    if ((inputs[MODEL_IN_RADIUS] <= 16.5f) && (inputs[MODEL_IN_CONCAVE_POINTS] < 0.18f) &&
        (inputs[MODEL_IN_FRACTAL_DIMENSION] > 0.072f)) {
        sums[0] -= 14;
    }

    /* Add 1.75 if smoothness > 0.124 and concavity > 0.2 */
    if ((inputs[MODEL_IN_SMOOTHNESS] > 0.124f) && (inputs[MODEL_IN_CONCAVITY] >= 0.2f)) {
        sums[0] += 14;
    }

    int32_t result = MODEL_CLASS_BENIGN;
    if (sums[0] >= 0) {
        result = MODEL_CLASS_MALIGNANT;
    }
    return result;
}

int32_t model_predict(const model_real inputs[MODEL_FEATURES])
{
    return (model_broken_line(inputs) == 0) ? model_decide(inputs) : MODEL_OUTSIDE;
}
