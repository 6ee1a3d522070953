import cv2
import numpy as np
import pytest

from drviewer.analysis.change import register
from drviewer.imaging.frame import Box
from tests.pictures import diseased, healthy, mirrored

MOVE = cv2.getRotationMatrix2D((700, 700), 7, 0.8) + np.array([[0, 0, 40], [0, 0, -25]])


def test_a_later_photograph_is_registered_and_its_lesions_compared():
    earlier = healthy().copy()
    earlier[1150:] = 0
    registration = register(earlier, cv2.warpAffine(diseased(), MOVE, (1500, 1400)) // 4 * 3)

    def moved(x, y):
        return Box(*(MOVE @ (x, y, 1)), 8, 8)

    assert registration.carry(Box(900, 500, 10, 10)).centre == pytest.approx(MOVE @ (905, 505, 1), abs=2)
    changes = registration.changes(
        [Box(900, 500, 10, 10), Box(500, 900, 10, 10)], [moved(901, 502), moved(1000, 800), moved(700, 1250)]
    )
    assert [change for _, change in changes] == ["persisting", "new", "not comparable", "gone"]


@pytest.mark.parametrize("other", [mirrored(healthy()), np.zeros((500, 500, 3), np.uint8)], ids=["other eye", "black"])
def test_registration_fails_rather_than_guess(other):
    assert register(healthy(), other) is None
