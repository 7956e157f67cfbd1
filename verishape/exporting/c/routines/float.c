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
    bool whole = true;
    if ((value > -8388608.0f) && (value < 8388608.0f)) {
        const int32_t truncated = (int32_t)value;
        whole = (float)truncated == value;
    }
    return whole;
}
