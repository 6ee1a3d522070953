import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drviewer.analysis.calibration import load_calibration
from drviewer.analysis.decision import decide
from drviewer.analysis.grading import choose_grade, grade_probabilities, mean_grade
from drviewer.clinical.lesions import LESION_KINDS
from drviewer.resources import SHIPPED
from tests.evidence import ANATOMY, candidate, evidence

CALIBRATION = load_calibration(SHIPPED)


def decided(logits, kind="HE", count=0):
    return decide(evidence(logits, [candidate(kind, 0.95)] * count), ANATOMY, CALIBRATION)


def test_one_speck_of_exudate_adds_nothing_however_sure_it_is():
    none, one, two = (decided([3, 0, 0, 0, 0], "EX", count).probabilities[2:].sum() for count in range(3))
    assert none == one < two


@given(st.lists(st.floats(-30, 30), min_size=4, max_size=4), st.integers(0, 2))
def test_probabilities_are_a_distribution_that_allows_the_named_grade(logits, least):
    probabilities = grade_probabilities({"constant": 1}, [{"constant": value} for value in logits])
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[choose_grade(probabilities, least)] > 0


@pytest.mark.parametrize(
    ("probabilities", "grade"),
    [
        ([0.7, 0.1, 0.2, 0, 0], 0),
        ([0.45, 0.55, 0, 0, 0], 1),
        ([0.3, 0.3, 0.4, 0, 0], 2),
        ([0, 0.1, 0.6, 0.3, 0], 2),
        ([0, 0, 0.3, 0.3, 0.4], 3),
        ([0.45, 0, 0, 0, 0.55], 4),
    ],
)
def test_the_chosen_grade(probabilities, grade):
    assert choose_grade(np.array(probabilities)) == grade


@pytest.mark.parametrize(
    ("probabilities", "grade"),
    [
        ([0.6, 0, 0, 0, 0.4], 0),
        ([0.45, 0.55, 0, 0, 0], 1),
        ([0.3, 0.3, 0.4, 0, 0], 1),
        ([0, 0.1, 0.6, 0.3, 0], 2),
        ([0, 0, 0.3, 0.3, 0.4], 3),
        ([0, 0, 0, 0.4, 0.6], 4),
        ([0.45, 0, 0, 0, 0.55], 4),
    ],
)
def test_the_mean_grade(probabilities, grade):
    assert mean_grade(np.array(probabilities)) == grade


@pytest.mark.parametrize("kind", LESION_KINDS)
@pytest.mark.parametrize("network_s_grade", range(5))
def test_more_lesions_never_lower_the_shipped_grade(kind, network_s_grade):
    rising = [decided(3 * np.eye(5)[network_s_grade], kind, count) for count in (0, 1, 5, 50)]
    grades = [each.grade for each in rising]
    assert grades == sorted(grades)
    assert (np.diff(np.cumsum([each.probabilities for each in rising], axis=1), axis=0) < 1e-9).all()


def test_many_haemorrhages_outweigh_a_grade_network_that_leans_to_healthy():
    assert decided([2, 0, 0, 0, -2]).grade == 0
    assert decided([2, 0, 0, 0, -2], "HE", 50).grade >= 2
