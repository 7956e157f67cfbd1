/* The share by which a bound is moved outwards: more than 14 roundings. */
#define MODEL_WIDENING 2e-15

/* The most by which the exponential below is wrong, as a share of its value. */
#define MODEL_DECAY_ERROR 8e-15

/* Two doubles between which a real number lies. `low` is never plus infinity, nor `high` minus infinity. */
typedef struct { double low; double high; } model_range;

/* A lower bound on a number, of which a few operations that round, overflow or underflow have made `value`. */
static double model_below(double value)
{
    const double clipped = (value > 1e308) ? 1e308 : value;
    const double size = (clipped < 0.0) ? -clipped : clipped;
    return clipped - ((size * MODEL_WIDENING) + 1e-300);
}

/* An upper bound likewise. */
static double model_above(double value)
{
    return -model_below(-value);
}

/* Taylor's series of exp(-r), from the highest power down. */
static const double model_series[9] = {
    2.48015873015873e-05, -0.0001984126984126984, 0.001388888888888889, -0.008333333333333333, 0.041666666666666664,
    -0.16666666666666666, 0.5, -1.0, 1.0
};

/* exp(-2^i / 16) */
static const double model_powers[14] = {
    0.9394130628134758, 0.8824969025845955, 0.7788007830714049, 0.6065306597126334, 0.36787944117144233,
    0.1353352832366127, 0.01831563888873418, 0.00033546262790251185, 1.1253517471925912e-07, 1.2664165549094176e-14,
    1.603810890548638e-28, 2.572209372642415e-56, 6.616261056709485e-112, 4.377491037053051e-223
};

/* About exp(-q), where q = steps / 16 + rest. It is 1 for q below 0, and 0 from q = 700. */
static double model_decay(double q)
{
    double result = 0.0;
    if (q < 700.0) {
        double scaled = 0.0;
        if (q > 0.0) {
            scaled = q * 16.0;
        }
        uint32_t steps = (uint32_t)scaled;
        const double rest = (scaled - (double)steps) * 0.0625;
        for (int32_t i = 0; i < 9; i++) {
            result = (result * rest) + model_series[i];
        }
        for (int32_t i = 0; i < 14; i++) {
            if ((steps & 1u) != 0u) {
                result *= model_powers[i];
            }
            steps >>= 1u;
        }
    }
    return result;
}

static double model_decay_below(double q)
{
    return model_below(model_decay(q) * (1.0 - MODEL_DECAY_ERROR));
}

static double model_decay_above(double q)
{
    return model_above(model_decay(q) * (1.0 + MODEL_DECAY_ERROR));
}

/* A lower bound on tanh(z). For z from 0 up, that is (1 - e) / (1 + e) with e = exp(-2 z). */
static double model_tanh_below(double z)
{
    const double e = (z >= 0.0) ? model_decay_above(2.0 * z) : model_decay_below(-2.0 * z);
    const double size = (1.0 - e) / (1.0 + e);
    return model_below((z >= 0.0) ? size : -size);
}

static void model_range_set(model_range *range, double value)
{
    range->low = value;
    range->high = value;
}

/* sum += weight * term, for a weight that is not zero. */
static void model_range_add(model_range *sum, double weight, const model_range *term)
{
    const double least = model_below(weight * ((weight > 0.0) ? term->low : term->high));
    const double most = model_above(weight * ((weight > 0.0) ? term->high : term->low));
    sum->low = model_below(sum->low + least);
    sum->high = model_above(sum->high + most);
}

static void model_range_tanh(model_range *range)
{
    range->low = model_tanh_below(range->low);
    range->high = -model_tanh_below(-range->high);
}

/* q += gamma * (number - centre)^2, for a gamma above zero. */
static void model_add_square(model_range *q, double gamma, const model_range *number, double centre)
{
    const double over = number->low - centre;
    const double under = centre - number->high;
    const double gap = (over > under) ? over : under;
    const double nearest = (gap > 0.0) ? gap : 0.0;
    const double farthest = (over > under) ? -under : -over;
    q->low = model_below(q->low + ((gamma * nearest) * nearest));
    q->high = model_above(q->high + ((gamma * farthest) * farthest));
}

/* sum += weight * exp(-q) */
static void model_add_gaussian(model_range *sum, double weight, const model_range *q)
{
    model_range height;
    height.low = model_decay_below(q->high);
    height.high = model_decay_above(q->low);
    model_range_add(sum, weight, &height);
}

/* sum += weight * max(0, 1 - q)^3. Outside the kernel's support, the sum stays exact. */
static void model_add_triweight(model_range *sum, double weight, const model_range *q)
{
    if (q->low < 1.0) {
        const double least = (q->high < 1.0) ? (1.0 - q->high) : 0.0;
        const double most = 1.0 - q->low;
        model_range height;
        height.low = model_below(least * least * least);
        height.high = model_above(most * most * most);
        model_range_add(sum, weight, &height);
    }
}

/* The three highest limbs, as a double. */
static double model_big_leading(const model_big *big)
{
    double leading = 0.0;
    for (int32_t i = 0; i < 3; i++) {
        leading = (leading * 4294967296.0) + (double)model_big_limb(big, ((big->low + big->count) - 1) - i);
    }
    return (big->sign < 0) ? -leading : leading;
}

/* A number to within six roundings, unless it overflows or underflows. A missing one gives 0. */
static double model_exact_estimate(const model_exact *number)
{
    const model_big *numerator = &number->numerator;
    const model_big *denominator = &number->denominator;
    const int32_t places = (numerator->low + numerator->count) - (denominator->low + denominator->count);
    double estimate = 0.0;
    if (denominator->sign != 0) {
        estimate = model_big_leading(numerator) / model_big_leading(denominator);
    }
    for (int32_t i = 0; (i < 40) && ((i < places) || (i < -places)); i++) {
        estimate *= (places > 0) ? 4294967296.0 : (1.0 / 4294967296.0);
    }
    return estimate;
}

static void model_range_around(model_range *range, const model_exact *number)
{
    const double estimate = model_exact_estimate(number);
    range->low = model_below(estimate);
    range->high = model_above(estimate);
}

/* Add a sum of kernels to the score in `low`. It then lies from `low` to `high`. */
static void model_add_kernels(model_exact *low, model_exact *high, const model_range *kernels)
{
    model_exact least;
    model_exact_set(high, kernels->high);
    model_exact_add(high, low);
    model_exact_set(&least, kernels->low);
    model_exact_add(low, &least);
}

/* Write the highest score that was entered and a bound on its error, unless there is none or it is too large. */
static int32_t model_contest_score(const model_contest *contest, double *score, double *error)
{
    const double low = model_exact_estimate(&contest->low);
    const double high = model_exact_estimate(&contest->high);
    int32_t status = MODEL_NO_SCORE;
    if ((contest->low.denominator.sign != 0) && (low > -1e307) && (high < 1e307)) {
        const double middle = (low + high) / 2.0;
        const double down = middle - model_below(low);
        const double up = model_above(high) - middle;
        *score = middle;
        *error = model_above((down > up) ? down : up);
        status = 0;
    }
    return status;
}
