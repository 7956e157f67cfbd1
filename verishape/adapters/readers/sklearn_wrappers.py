"""scikit-learn's wrappers that keep a classifier's score and change its decision: thresholds and calibrators."""

from dataclasses import replace
from typing import Any

import numpy as np

from verishape.adapters.cutoffs import decided_by_probability, rounding_of
from verishape.adapters.hints import Hints
from verishape.adapters.native import Native, Read, Recalibration
from verishape.adapters.readers import sklearn_private
from verishape.adapters.thresholds import FLOAT32_MAX
from verishape.errors import InputError
from verishape.model import Calibration
from verishape.model.imported import logistic_rounding

LARGEST_USEFUL_ROUNDING = 0.01  # of a probability


def read_threshold(wrapper: Any, hints: Hints, read: Read) -> Native:
    """A FixedThresholdClassifier or a TunedThresholdClassifierCV. It gives its positive label from the threshold on."""
    estimator = getattr(wrapper, "estimator_", wrapper.estimator)
    native = _of_two_classes(wrapper, read(estimator, hints))
    method = wrapper.response_method
    by_probability = method == "predict_proba" or (method == "auto" and hasattr(estimator, "predict_proba"))
    if hasattr(wrapper, "best_threshold_"):
        threshold, positive = wrapper.best_threshold_, sklearn_private.tuned_positive_label(wrapper)
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
        threshold = (0.5 if by_probability else 0.0) if isinstance(threshold, str) else threshold
    second_is_positive = positive is None or positive == native.classes[1]

    def gets_second(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return second >= threshold if second_is_positive else ~(first >= threshold)

    if by_probability:
        native = decided_by_probability(native, gets_second, second_wins_ties=second_is_positive)
    else:
        cutoff = float(threshold if second_is_positive else -threshold) + 0.0
        native = replace(native, cutoff=cutoff, strict=not second_is_positive)
    return replace(native, predict=wrapper.predict)


def read_calibrated(wrapper: Any, hints: Hints, read: Read) -> Native:
    """A CalibratedClassifierCV. Its score stays the inner model's, and the calibrator gives the probability."""
    if (count := len(wrapper.calibrated_classifiers_)) != 1:
        raise InputError(
            f"this CalibratedClassifierCV averages {count} calibrated models, which cannot be imported. Fit it with "
            "ensemble=False, or around a FrozenEstimator."
        )
    if wrapper.method not in ("sigmoid", "isotonic"):
        raise InputError(f"calibration by {wrapper.method!r} cannot be imported: only 'sigmoid' and 'isotonic' can.")
    (calibrated,) = wrapper.calibrated_classifiers_
    native = _of_two_classes(wrapper, read(calibrated.estimator, hints))
    takes_score = hasattr(calibrated.estimator, "decision_function")
    if native.recalibration or not (takes_score or native.calibration):
        raise InputError("this CalibratedClassifierCV cannot be imported: put it directly around the classifier.")
    (calibrator,) = calibrated.calibrators
    link, knots = None if takes_score else native.calibration, getattr(calibrator, "X_thresholds_", np.zeros(0))
    calibration = _calibration(calibrator, link, native)
    native = replace(
        native,
        calibration=calibration,
        recalibration=Recalibration(link, lambda x: calibrator.predict(x.clip(-FLOAT32_MAX, FLOAT32_MAX)), knots),
        predict=wrapper.predict,
        predict_proba=wrapper.predict_proba if calibration else None,
    )
    return decided_by_probability(native, lambda first, second: second > first, second_wins_ties=False)


def _calibration(calibrator: Any, link: Calibration | None, native: Native) -> Calibration | None:
    """The map from the score to the calibrated probability, unless the native one may stray far from it."""
    if hasattr(calibrator, "a_"):
        if not calibrator.a_ < 0:
            raise InputError("the calibrator turns the model's scores round, so that model is no better than chance.")
        outer, steepest = Calibration(-float(calibrator.a_), -float(calibrator.b_)), -float(calibrator.a_) / 4
    else:
        points = list(zip(calibrator.X_thresholds_.tolist(), calibrator.y_thresholds_.tolist(), strict=True))
        points += [(points[0][0] + 1, points[0][1])] if len(points) == 1 else []
        rises = np.diff(points, axis=0)
        outer, steepest = Calibration(1.0, 0.0, tuple(points)), float((rises[:, 1] / rises[:, 0]).max())
    if link is None and not outer.curve:
        return outer
    rounding = 4 * logistic_rounding(in_float32=native.in_float32)
    rounding += 2 * steepest * rounding_of(link, in_float32=native.in_float32) if link else 0.0
    if rounding > LARGEST_USEFUL_ROUNDING:
        return None
    return Calibration(outer.slope, outer.offset, outer.curve, rounding, inner=link)


def _of_two_classes(wrapper: Any, native: Native) -> Native:
    if len(native.classes) != 2:
        raise InputError(
            f"a {type(wrapper).__name__} can be imported only for two classes. Import the model inside it instead."
        )
    return native
