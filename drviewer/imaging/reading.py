"""Decode an image or DICOM file, whatever its extension says."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from drviewer.imaging.photograph import Photograph, Pixels, UnreadableError, refuse_oversize

# Named, because some of Pillow's other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000")
Image.MAX_IMAGE_PIXELS = None  # refuse_oversize sets the limit


def read_photograph(path: Path) -> Photograph:
    """Decode the whole of `path`, or raise `UnreadableError` with the cause."""
    try:
        with path.open("rb") as file:
            header = file.read(132)
        if not header:
            raise UnreadableError("the file is empty")
        if header[128:] == b"DICM":
            from drviewer.imaging.dicom import read_dicom  # pydicom is slow to import

            return read_dicom(path)
        return Photograph(path, _decode(path))
    except UnreadableError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableError("not a JPEG, PNG, TIFF or DICOM image, or its header is damaged") from error
    except Exception as error:  # decoders raise many kinds of error on damaged data
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"cannot be opened: {error.strerror.lower()}") from error
        raise UnreadableError(f"the image is truncated or damaged ({error})") from error


def _decode(path: Path) -> Pixels:
    with Image.open(path, formats=_FORMATS) as image:
        refuse_oversize(*image.size)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # Pillow would clip these to white
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
