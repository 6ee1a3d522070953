import pytest

from drviewer.models.file import load_model
from drviewer.models.geometry import ROLES
from drviewer.resources import SHIPPED
from trainer.engine.train import recipe_of
from trainer.errors import TrainingError
from trainer.recipes.recipe import load_recipe


def test_a_recipe_file_may_use_the_earlier_keys(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('base = "paper-windows"\nrounds = 2\nfrozen_through = 3\naveraging = 0.5\nspread = 30')
    recipe = load_recipe(str(path))
    assert (recipe.epochs, recipe.freeze_blocks, recipe.ema_decay, recipe.input_std) == (2, 3, 0.5, 30)


@pytest.mark.parametrize("overrides", [["rounds=3"], ["epochs=9", "rounds=3"], ["rounds=9", "epochs=3"]])
def test_the_last_setting_counts_under_either_name(overrides):
    assert load_recipe("grades", overrides).epochs == 3


@pytest.mark.parametrize("role", ROLES)
def test_a_shipped_card_gives_the_shipped_recipe(role):
    last_stage = {"grades": "grades-cameras", "lesions": "lesions-long", "windows": "windows-blots"}.get(role, role)
    assert recipe_of(load_model(SHIPPED / f"{role}.drmodel")) == load_recipe(last_stage)


@pytest.mark.parametrize(
    ("override", "cause"), [("epoch=3", "unknown field"), ("epochs=0", "at least 1"), ("architecture=EyeNet", "one of")]
)
def test_a_mistake_is_named(override, cause):
    with pytest.raises(TrainingError, match=cause):
        load_recipe("windows", [override])
