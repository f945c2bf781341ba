"""Fixtures that several test files share."""

from importlib import import_module

import pytest


def pytest_configure(config):
    """Compile the kernels before the workers start, or each of them would."""
    if config.getoption("numprocesses", None):
        import_module("evocore.engine.runner")
        config.option.dist = "worksteal"


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no worker is left alone with it."""
    items.sort(key=lambda item: "kernels_stay_in_bounds" not in item.name)


@pytest.fixture(autouse=True)
def the_twin_may_try_settings_without_effect(request, monkeypatch):
    """They are refused alone, but are cells of valid sweeps, so the engine must get them right."""
    if request.path.name.startswith("test_twin_"):
        monkeypatch.setattr("evocore.experiment.rules.check_effect", lambda *_: None)
