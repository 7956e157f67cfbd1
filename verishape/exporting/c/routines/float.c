/* The bits of a float. */
typedef union { float real; uint32_t bits; } model_view;

/* Whether a value is plus or minus infinity. */
static bool model_is_infinite(float value)
{
    model_view view;
    view.real = value;
    return (view.bits << 1u) == 0xFF000000u;
}

/* A whole number that is ordered as the values are. Both zeros give 0, and a missing value is above all others. */
static int32_t model_key(float value)
{
    model_view view;
    view.real = value;
    uint32_t size = view.bits;
    int32_t key = 0x7FFFFFFF;
    if (size <= 0x7F800000u) {
        key = (int32_t)size;
    } else {
        size ^= 0x80000000u;
        if (size <= 0x7F800000u) {
            key = -(int32_t)size;
        }
    }
    return key;
}

/* The same key, but a missing value is below all others. */
static int32_t model_low_key(float value)
{
    const int32_t key = model_key(value);
    return (key == 0x7FFFFFFF) ? -key : key;
}

/* False for a finite value that is no whole number. */
static bool model_is_whole(float value)
{
    model_view view;
    view.real = value;
    const uint32_t exponent = (view.bits >> 23u) & 0xFFu;
    uint32_t mask = 0x7FFFFFFFu; /* the bits that are worth less than 1 */
    if (exponent >= 127u) {
        const uint32_t fraction = 0x7FFFFFu;
        mask = (exponent < 150u) ? (fraction >> (exponent - 127u)) : 0u;
    }
    return (view.bits & mask) == 0u;
}
