/* The bits of a double. */
typedef union { double real; uint64_t bits; } model_view;

/* Whether a value is plus or minus infinity. */
static bool model_is_infinite(double value)
{
    model_view view;
    view.real = value;
    return (view.bits << 1u) == 0xFFE0000000000000u;
}

/* A whole number that is ordered as the values are. Both zeros give 0, and a missing value is above all others. */
static int64_t model_key(double value)
{
    model_view view;
    view.real = value;
    uint64_t size = view.bits;
    int64_t key = 0x7FFFFFFFFFFFFFFF;
    if (size <= 0x7FF0000000000000u) {
        key = (int64_t)size;
    } else {
        size ^= 0x8000000000000000u;
        if (size <= 0x7FF0000000000000u) {
            key = -(int64_t)size;
        }
    }
    return key;
}

/* The same key, but a missing value is below all others. */
static int64_t model_low_key(double value)
{
    const int64_t key = model_key(value);
    return (key == 0x7FFFFFFFFFFFFFFF) ? -key : key;
}

/* False for a finite value that is no whole number. */
static bool model_is_whole(double value)
{
    model_view view;
    view.real = value;
    const uint64_t exponent = (view.bits >> 52u) & 0x7FFu;
    uint64_t mask = 0x7FFFFFFFFFFFFFFFu; /* the bits that are worth less than 1 */
    if (exponent >= 1023u) {
        const uint64_t fraction = 0xFFFFFFFFFFFFFu;
        mask = (exponent < 1075u) ? (fraction >> (exponent - 1023u)) : 0u;
    }
    return (view.bits & mask) == 0u;
}
