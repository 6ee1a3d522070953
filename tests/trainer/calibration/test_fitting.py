import msgspec
import numpy as np
import pytest

from drviewer.analysis.calibration import Threshold, load_calibration
from drviewer.resources import SHIPPED
from tests.evidence import candidate, evidence, observation, sure_of
from trainer.calibration.calibrate import as_ordinal
from trainer.calibration.fitting import Fitted, fit
from trainer.calibration.graded import LEAST_TO_MOVE, Graded
from trainer.calibration.referral import referral_threshold

EARLIER = load_calibration(SHIPPED)


def graded(grade, count, camera="idrid", seen_as=None, poor=0.0):
    """By networks that are right about the grade, unless they see it as another."""
    seen = evidence(sure_of(grade if seen_as is None else seen_as), [candidate("EX", 0.7)])
    return [observation(seen, camera, str(number), poor, labels={"grade": grade}) for number in range(count)]


def outlined(real_by_score, count):
    seen = evidence(sure_of(2), [candidate("EX", score) for score in real_by_score])
    return [observation(seen, real=real_by_score.values(), lesions={"EX": []})] * count


def refit(observations, good=0):
    return fit(observations, EARLIER.models, EARLIER.patch.diseased, Fitted(0.9, good), EARLIER).calibration


def moved(calibration):
    return {name for name, value in msgspec.structs.asdict(calibration).items() if value != getattr(EARLIER, name)}


def test_afresh_each_number_comes_from_the_photographs():
    observations = [each for grade in range(5) for each in graded(grade, 3)]
    observations += outlined({0.8: True, 0.3: False}, LEAST_TO_MOVE)
    calibration, achieved = fit(observations, ("a model",), 0.4, Fitted(0.9, 0))
    assert (calibration.poor, calibration.referable, calibration.urgent) == (0.9, 1 / 8, 0.5)
    assert achieved.rows["Referred at 0.125, its ceiling: referable"] == ["9 of 9", "9 of 9"]
    assert achieved.rows["Referred at 0.125, its ceiling: not referable"] == ["0 of 6", "0 of 6"]
    assert calibration.patch == Threshold(healthy=np.nextafter(0.6, 1), diseased=0.4)
    assert calibration.lesions["EX"] == Threshold(healthy=0.8, diseased=0.8)
    assert (calibration.lesion_heatmap_scale, calibration.grade_heatmap_scale) == (1, 3)


@pytest.mark.parametrize(
    ("observations", "numbers"),
    [
        (lambda count: graded(0, count), {"patch", "lesions"}),
        (lambda count: graded(2, count), {"referable", "lesion_heatmap_scale", "grade_heatmap_scale"}),
        (lambda count: graded(4, count), {"referable", "urgent", "lesion_heatmap_scale", "grade_heatmap_scale"}),
        (lambda count: outlined({0.8: True, 0.3: False}, count), {"lesions"}),
    ],
    ids=["healthy", "moderate", "proliferative", "outlined"],
)
def test_an_earlier_number_moves_only_with_enough_cases_that_bear_on_it(observations, numbers):
    assert moved(refit(observations(LEAST_TO_MOVE - 1))) == set()
    assert moved(refit(observations(LEAST_TO_MOVE))) == numbers


def test_afresh_a_few_sure_lesions_do_not_hide_the_fainter_ones():
    observations = [each for grade in range(5) for each in graded(grade, 3)] + outlined({0.95: True, 0.9: False}, 5)
    assert fit(observations, ("a model",), 0.4, Fitted(0.9, 0)).calibration.lesions["EX"].diseased == 0.5


def test_the_quality_threshold_moves_only_with_enough_good_photographs():
    assert refit([], LEAST_TO_MOVE - 1).poor == EARLIER.poor
    assert refit([], LEAST_TO_MOVE).poor == 0.9


@pytest.mark.parametrize(("verdict", "threshold"), [(False, 0.9), (None, 0.2)])
def test_a_doubtful_lesion_does_not_count_as_a_false_one(verdict, threshold):
    observations = outlined({0.9: True, 0.2: True}, LEAST_TO_MOVE) + outlined({0.5: verdict}, 30 * LEAST_TO_MOVE)
    assert refit(observations).lesions["EX"].diseased == threshold


def test_a_camera_s_predictions_come_from_weights_that_never_saw_it():
    honest = [each for camera in "ab" for grade in (0, 2) for each in graded(grade, 10, camera)]
    with_third = [Graded(honest + graded(grade, 10, "c", seen_as=0), 0.9) for grade in (0, 2)]
    first, second = (each.chance_of(2)[each.cameras == "c"] for each in with_third)
    assert (first == second).all() and with_third[0].weights != with_third[1].weights


@pytest.mark.parametrize(("healthy_alike", "is_referred"), [(2, True), (10, False), (40, False)])
def test_a_few_subtle_eyes_are_worth_some_needless_referrals_but_not_many(healthy_alike, is_referred):
    eyes = Graded(graded(2, 20) + graded(0, 40), 0.9)
    scores = np.array([0.07] * 4 + [0.9] * 16 + [0.07] * healthy_alike + [0.01] * (40 - healthy_alike))
    eyes.chance_of = lambda grade: scores
    assert (referral_threshold(eyes) <= 0.07) == is_referred


def test_a_refused_photograph_moves_no_threshold():
    assert moved(refit(graded(2, LEAST_TO_MOVE, seen_as=0, poor=1.0))) == set()


def test_fine_tuning_from_format_1_starts_from_the_shipped_decision_and_keeps_its_quality_threshold():
    old = msgspec.structs.replace(
        EARLIER, ordinal=False, grade_weights=({"patches": 1.0},) * 4, referable=0.4, poor=0.6
    )
    assert moved(as_ordinal(old)) == {"poor"}


def test_weights_of_a_feature_that_is_no_longer_fitted_are_no_prior():
    steps = [{"constant": -2.0}, {"constant": -3.0, "odds of EX": 0.3}, {"constant": 0.0}, {"constant": 0.0}]
    assert moved(as_ordinal(msgspec.structs.replace(EARLIER, grade_weights=tuple(steps)))) == set()
