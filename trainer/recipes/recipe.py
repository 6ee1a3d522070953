"""A recipe: everything that decides how a model is trained."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from drviewer.clinical.lesions import LesionKind
from drviewer.imaging.frame import FRAME_SIZE
from drviewer.imaging.preprocessing import Preprocessing
from drviewer.models.config import ARCHITECTURES, ModelConfig
from drviewer.models.file import with_current_keys
from drviewer.models.geometry import CELL, PATCH, Role
from trainer.errors import TrainingError

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parents[1].rglob("*.toml"))}
# What the papers compare their networks with. `trainer.papers` builds them.
BASELINES: dict[Role, tuple[str, ...]] = {
    "windows": ("AlexNet", "VGG16", "GoogLeNet", "Inception-v3", "DenseNet-121"),
    "grades": ("E-DenseNet-169", "E-DenseNet-201", "EyeNet", "ResNet50", "Inception-v3", "VGG19"),
}

_ROLE_DEFAULTS: dict[str, dict[str, float]] = {
    "windows": {"ma_share": 0.65, "he_share": 0.35},
    "grades": {"recolour_strength": 1.0, "artefact_chance": 0.2},
    "survey": {"degrade_chance": 0.35, "lowest_scale": 0.8},
}
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Amount = Annotated[float, msgspec.Meta(ge=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Recipe(ModelConfig, frozen=True, kw_only=True, forbid_unknown_fields=True):
    preprocessing: Preprocessing
    size: int  # of the frame that the network sees
    epochs: int  # each ends with validation and a checkpoint
    steps: int  # in one epoch
    batch: int  # in each process
    learning_rate: float
    crop: int = 0  # windows and lesions: the side of a training crop
    freeze_blocks: int = 0
    frozen_statistics: bool = False
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    schedule: Literal["cosine", "constant"] = "cosine"
    head_rate_factor: float = 1.0
    weight_decay: float = 0.02
    l1: float = 0.0
    rate_decay: float = 0.0  # a constant rate is divided by 1 + rate_decay × step
    dropout: float = 0.0
    loss: Literal["tuned", "paper"] = "tuned"  # windows: cross-entropy, or the sum of squared errors
    augmentation: Literal["strong", "paper", "none"] = "strong"
    split: Literal["patients", "patches"] = "patients"  # by patches it leaks, and only reproduces the paper
    folds: int = 0  # for cross-validation in place of the folders' splits
    fold: int = 0  # the one that tests, from 0
    ema_decay: float = 0.99  # decay of the weights' moving average; 0 for none
    start_share: Share = 0.0  # of the starting model in the final weights, which keeps what it knew
    logit_shift: float = 0.0  # lesions: added to the final logits, which many healthy crops have lowered
    patience: int = 6  # epochs without gain before stopping early
    keep: Literal["best", "last"] = "best"  # epoch; a few validation photographs pick among late ones by chance
    imagenet: bool = True
    seed: int = 0
    warm_up: Positive = 0.05  # of all steps, in the cosine schedule
    gradient_clip: Positive = 5.0
    compile: bool = False  # a sixth faster on a CPU, after a minute's wait; it needs a C++ compiler

    # The weights of the losses' terms.
    cell_loss: float = 0.0  # windows: labelling each cell as well
    entropy_loss: Amount = 0.5  # grades: beside the mean grade's error
    pixel_loss: Amount = 10.0  # lesions: cross-entropy, beside Dice
    peak_loss: Amount = 2.0  # lesions: of each cell's highest logit, by which a lesion is scored
    dice_smoothing: Positive = 50.0  # lesions: in pixels
    landmark_loss: Amount = 0.15  # survey: beside the faults

    # Augmentation. `_ROLE_DEFAULTS` changes some.
    recolour_strength: Amount = 0.8  # all but survey
    artefact_chance: Share = 0.1  # all but survey: of each of sheen, shadow, haze, reflections and dust
    degrade_chance: Share = 0.25  # of each of a poor exposure, a lower resolution, and noise with compression
    lowest_scale: Annotated[float, msgspec.Meta(ge=0.05, le=0.9)] = 0.2  # of the frame's resolution
    cut_off_chance: Share = 0.25  # grades and survey: of a blank top and bottom
    zoom_std: Amount = 0.11  # windows and lesions: of the zoom's logarithm

    # Windows and lesions: where crops are taken. Each group of shares is scaled to a sum of 1.
    lesion_share: Share = 0.47
    anywhere_share: Share = 0.13  # in an outlined photograph
    healthy_share: Share = 0.2
    pasted_share: Share = 0.2  # lesions, pasted into a healthy eye
    drawn_share: Share = 0.0  # round blots of blood, drawn into a healthy eye in the shapes that dust has
    model_labelled_share: Share = 0.0  # in an eye with DR that nobody outlined; the mapper needs --start-from
    # Of the crops on a lesion.
    ma_share: Share = 0.3
    he_share: Share = 0.33
    ex_share: Share = 0.2
    se_share: Share = 0.17
    lone_lesion_chance: Share = 0.0  # that only one of a crop's lesions is pasted
    # Each epoch adds to the pools of false alarms, and of model-labelled lesions.
    mined_photographs: Count = 24  # healthy ones; a quarter as many with DR
    alarms_per_photograph: Count = 4
    false_alarm_share: Share = 0.5  # of the crops from healthy eyes

    balance: Share = 0.35  # grades: at 1, each grade of each folder is drawn as often as any other
    faint_lesion_chance: Share = 0.0  # grades: that a healthy eye is given a few lesions, and grade 2

    # Survey: which pictures are drawn.
    non_fundus_share: Share = 0.12
    spoiled_share: Share = 0.1  # of photographs
    other_field_share: Share = 0.6  # of those with landmarks: centred elsewhere
    filled_in_share: Share = 0.7  # of those with landmarks: with no edge to give them away
    landmarks_weight: Positive = 3.0  # how often such a photograph is drawn, beside one with a quality label
    unrated_weight: Positive = 0.4  # the same, for one with neither

    @property
    def crop_shares(self) -> list[float]:
        outlined = (self.lesion_share, self.anywhere_share)
        shares = (*outlined, self.healthy_share, self.pasted_share, self.drawn_share, self.model_labelled_share)
        return [share / sum(shares) for share in shares]

    @property
    def crop_side(self) -> int:
        return PATCH if self.patches_alone else self.crop

    def kind_share(self, kind: LesionKind) -> float:
        return {"MA": self.ma_share, "HE": self.he_share, "EX": self.ex_share, "SE": self.se_share}[kind]

    @property
    def lists_patches(self) -> bool:
        """Whether it learns from the paper's fixed list of patches, each seen by itself."""
        return self.role == "windows" and self.augmentation != "strong"


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a built-in recipe or a TOML file, then apply `key=value` overrides."""
    try:
        values = _read(name)
        for key, _, value in (override.partition("=") for override in overrides):
            values |= with_current_keys({key: value})
        recipe = recipe_from(values)
    except RecursionError as error:
        raise TrainingError(f"recipe {name}: its bases form a circle") from error
    except (OSError, ValueError) as error:
        raise TrainingError(f"recipe {name}: {error}") from error
    if fault := _fault(recipe):
        raise TrainingError(f"recipe {name}: {fault}")
    return recipe


def recipe_from(values: Mapping[str, object]) -> Recipe:
    defaults = _ROLE_DEFAULTS.get(str(values.get("role")), {})
    return msgspec.convert({**defaults, **values}, Recipe, strict=False)


def _read(name: str, beside: Path = Path()) -> dict[str, object]:
    """A recipe's `base` names another, whose values it changes."""
    path = BUILT_IN.get(name, beside / name)
    if not path.is_file():
        raise TrainingError(f"{name} is no file, and none of the recipes {', '.join(BUILT_IN)}")
    values = with_current_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    base = values.pop("base", None)
    return {**(_read(str(base), path.parent) if base else {}), **values}


def _fault(recipe: Recipe) -> str | None:
    architectures = (ARCHITECTURES[recipe.role], *BASELINES.get(recipe.role, ()))
    if recipe.title not in architectures:
        return f"the architecture must be one of {', '.join(architectures)}"
    if min(recipe.epochs, recipe.steps, recipe.batch) < 1:
        return "epochs, steps and batch must be at least 1"
    if recipe.size < 2 * CELL or recipe.size % CELL or recipe.crop % CELL:
        return f"size and crop must be multiples of {CELL}"
    if recipe.role in ("windows", "lesions") and (recipe.size != FRAME_SIZE or recipe.crop < PATCH):
        return f"the size must be {FRAME_SIZE}, and the crop at least {PATCH}"
    if recipe.lists_patches and recipe.crop != PATCH:
        return f"the paper's patches need a crop of {PATCH}"
    if recipe.split == "patches" and not recipe.lists_patches:
        return "only the paper's patches can be split by patch"
    if recipe.patches_alone and (recipe.role != "windows" or recipe.is_baseline):
        return "only DR-ResNet50 can see patches alone"
    if recipe.model_labelled_share and not (recipe.role == "lesions" or recipe.patches_alone):
        return "model-labelled lesions are for the lesion mapper, and for patches_alone"
    if not recipe.lesion_share:
        return "lesion_share must be above 0"
    if recipe.folds == 1 or not 0 <= recipe.fold < max(1, recipe.folds):
        return "folds must be 0, or at least 2 and more than fold"
    return None
