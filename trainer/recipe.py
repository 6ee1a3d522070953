"""A recipe: everything that decides how a model is trained."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from drviewer.imaging.frame import FRAME_SIZE
from drviewer.imaging.preprocessing import Preprocessing
from drviewer.models.geometry import CELL, WINDOW, Role
from trainer.folders import TrainingError

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    role: Role
    preprocessing: Preprocessing
    size: int  # of the frame that the network sees
    rounds: int  # each ends with validation and a checkpoint
    steps: int  # in one round
    batch: int
    learning_rate: float
    crop: int = 0  # windows and lesions: the side of a training patch
    frozen_through: int = 0
    frozen_statistics: bool = False
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    schedule: Literal["cosine", "constant"] = "cosine"
    head_rate_factor: float = 1.0
    weight_decay: float = 0.02
    dropout: float = 0.0
    loss: Literal["tuned", "paper"] = "tuned"
    cell_loss: float = 0.0  # windows: the weight of labelling each cell as well
    augmentation: Literal["strong", "paper"] = "strong"
    averaging: float = 0.99  # decay of the weights' moving average; 0 for none
    patience: int = 6  # rounds without gain before stopping early
    imagenet: bool = True
    seed: int = 0


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a built-in recipe or a TOML file, then apply `key=value` overrides."""
    try:
        values = tomllib.loads(BUILT_IN.get(name, Path(name)).read_text(encoding="utf-8"))
        values |= {key: value for key, _, value in (override.partition("=") for override in overrides)}
        recipe = msgspec.convert(values, Recipe, strict=False)
    except FileNotFoundError as error:
        raise TrainingError(f"{name} is no file, and none of the recipes {', '.join(BUILT_IN)}") from error
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise TrainingError(f"recipe {name}: {error}") from error
    if min(recipe.rounds, recipe.steps, recipe.batch) < 1:
        raise TrainingError(f"recipe {name}: rounds, steps and batch must be at least 1")
    if recipe.size < 2 * CELL or recipe.size % CELL or recipe.crop % CELL:
        raise TrainingError(f"recipe {name}: size and crop must be multiples of {CELL}")
    if recipe.role in ("windows", "lesions") and (recipe.size != FRAME_SIZE or recipe.crop < WINDOW):
        raise TrainingError(f"recipe {name}: the size must be {FRAME_SIZE}, and the crop at least {WINDOW}")
    return recipe
