from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from drviewer.analysis.grading import grade_probabilities
from trainer.calibration.grade_weights import REFERABLE_SHARE, fit_grade_weights
from trainer.data.examples import Example
from trainer.observing.cases import Case


def case(grade, camera="camera", **labels):
    return Case.of(Example(Path(camera), Path(), labels={"grade": grade, **labels}))


def features(haemorrhages, exudates=0):
    return defaultdict(float, {"constant": 1, "odds of HE": haemorrhages, "EX beside others": exudates})


def test_a_feature_that_only_tells_cameras_apart_gets_no_weight():
    rng = np.random.default_rng(0)
    eyes = [("screening", grade) for grade in [0] * 80 + [4] * 20] + [("hospital", g) for g in [0] * 20 + [4] * 80]
    table = [features(rng.normal(grade, 4), exudates=float(camera == "hospital")) for camera, grade in eyes]
    step = fit_grade_weights(table, [case(grade, camera) for camera, grade in eyes])[1]
    assert step["odds of HE"] > 0.1 and step.get("EX beside others", 0) < 0.3  # by its prevalence it would get over 2


@pytest.mark.parametrize("referable", [30, 300])
def test_the_probability_is_a_screening_clinic_s_whatever_the_set_s_prevalence(referable):
    rng = np.random.default_rng(0)
    grades = [0] * 300 + [2] * referable
    weights = fit_grade_weights([features(rng.normal(grade)) for grade in grades], list(map(case, grades)))
    chances = [grade_probabilities(features(rng.normal(grade)), weights)[2:].sum() for grade in [0] * 700 + [2] * 100]
    assert np.mean(chances) == pytest.approx(REFERABLE_SHARE, abs=0.03)


def test_dr_of_an_unknown_grade_says_nothing_of_referral():
    cases = [case(grade) for grade in [0, 2] * 10]
    table = [features(grade) for grade in [0, 2] * 10]
    with_unknown = fit_grade_weights(table + [features(5)] * 10, cases + [case(1, or_worse=1)] * 10)
    assert with_unknown[1] == fit_grade_weights(table, cases)[1]


def test_a_grade_that_a_clinic_lacks_keeps_its_weights():
    prior = ({"constant": -1.0, "odds of HE": 1.0},) * 4
    grades = [0, 3] * 15
    fitted = fit_grade_weights([features(grade / 3) for grade in grades], list(map(case, grades)), prior)
    assert fitted[3] == prior[3] and fitted[1] != prior[1]
