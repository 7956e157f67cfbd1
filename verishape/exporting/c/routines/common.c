/* The build fails here if the compiler takes constants for floats, as with -fsingle-precision-constant. */
typedef char model_constants_are_doubles[(sizeof(0.5) > sizeof(0.5f)) ? 1 : -1];

/* Only NaN differs from itself. */
static bool model_is_missing(model_real value)
{
    return value != value;
}
