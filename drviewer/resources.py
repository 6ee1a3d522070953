"""Where the files that come with the program are."""

from pathlib import Path

RESOURCES = Path(__file__).parents[1] / "resources"
SHIPPED = RESOURCES / "models"
SAMPLE = RESOURCES / "sample.jpg"
ICON = RESOURCES / "icon.svg"
