"""Decide whether a picture can be graded, and if not, say why."""

import cv2
import numpy as np

from drviewer.analysis.evidence import Survey
from drviewer.imaging.frame import FRAME_SIZE, RetinaFrame

LEAST_DIAMETER = 256  # of the field of view, in the photograph's pixels
MICROANEURYSM_DIAMETER = 700  # in a smaller field, a microaneurysm is about one pixel
_LEAST_LEVEL = 32  # below this, flattening turns rounding into lesions; the darkest training photograph reaches 40
_CAUSES = {
    "blur": "it is blurred or hazy",
    "exposure": "it is too dark, too bright or covered by glare",
    "field": "too little of the retina is in view",
}


def why_unusable(frame: RetinaFrame, survey: Survey) -> str | None:
    """Why nothing at all can be said about this picture."""
    samples = frame.pixels[::16, ::16][frame.mask[::16, ::16] > 0]
    if not len(samples) or frame.transform.scale * FRAME_SIZE < LEAST_DIAMETER:
        return f"the retina is under {LEAST_DIAMETER} pixels wide"
    if np.percentile(samples.max(axis=1), 90) < _LEAST_LEVEL:
        return "too dark to grade"
    red, green, _ = cv2.mean(samples[None])[:3]
    if np.percentile(np.ptp(samples, axis=1), 90) < 3 or red < 0.25 * green:
        return "not a colour fundus photograph: it has one colour only, like an angiogram, OCT or red-free image"
    if survey.faults["not_fundus"] > 0.5:
        return "not a colour fundus photograph"
    return None


def why_poor(survey: Survey, poor_threshold: float) -> str | None:
    """Why retinopathy cannot be ruled out from this photograph."""
    faults = survey.faults
    if faults["unreadable"] <= 0.5 and faults["poor"] <= poor_threshold:
        return None
    causes = [text for fault, text in _CAUSES.items() if faults[fault] > 0.5]
    return "too poor to grade: " + "; ".join(causes or [_CAUSES[max(_CAUSES, key=faults.__getitem__)]])
