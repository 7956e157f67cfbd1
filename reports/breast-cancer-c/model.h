/* Written by verishape 0.1.0. `verishape check` on its folder proves that this code decides as the model does.
 *
 * Model (SHA-256): 23e910f7c3db302d1acd373b1ed54c4de4b029f44624d0731578c2042c4dd1f3
 * Spec (SHA-256):  b2496f8d978704526d112aa5c538696f59fb37b01710e92b33c33e96ba4d6daf
 */
/* Gate passed. 6 requirements checked: 5 proved, 1 met. A proof covers less than the domain: only the inputs
 * that meet the spec's 2 assumptions. */

#ifndef MODEL_H
#define MODEL_H

#include <stdint.h>

#define MODEL_FEATURES 10

/* The place of each input. A category is given by its code, and a missing value is NaN. */
#define MODEL_IN_RADIUS 0 /* radius */
#define MODEL_IN_TEXTURE 1 /* texture */
#define MODEL_IN_PERIMETER 2 /* perimeter */
#define MODEL_IN_AREA 3 /* area */
#define MODEL_IN_SMOOTHNESS 4 /* smoothness */
#define MODEL_IN_COMPACTNESS 5 /* compactness */
#define MODEL_IN_CONCAVITY 6 /* concavity */
#define MODEL_IN_CONCAVE_POINTS 7 /* concave_points */
#define MODEL_IN_SYMMETRY 8 /* symmetry */
#define MODEL_IN_FRACTAL_DIMENSION 9 /* fractal_dimension */

#define MODEL_CLASS_BENIGN 0 /* "benign" */
#define MODEL_CLASS_MALIGNANT 1 /* "malignant" */
#define MODEL_OUTSIDE (-1) /* the input breaks the spec's domain or assumptions */
#define MODEL_TOO_CLOSE (-2) /* rounding could change the answer, which never happens with this model */

typedef float model_real;

#ifdef __cplusplus
extern "C" {
#endif

/* The input's class, or MODEL_OUTSIDE or MODEL_TOO_CLOSE. */
int32_t model_predict(const model_real inputs[MODEL_FEATURES]);

/* Why an input is outside: a line of the spec that it breaks, or else -1 - i if inputs[i] is infinite, no category's
 * code, or missing where it may not be. 0 if the input is inside. */
int32_t model_broken_line(const model_real inputs[MODEL_FEATURES]);

#ifdef __cplusplus
}
#endif

#endif
