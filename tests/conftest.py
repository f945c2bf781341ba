"""Fixtures that several test files share."""

from importlib import import_module

import pytest


def pytest_configure(config):
    """Compile the kernels before the workers start, or each of them would."""
    if config.getoption("numprocesses", None):
        import_module("evocore.engine.runner")
        config.option.dist = "worksteal"


@pytest.fixture(autouse=True)
def the_twin_may_try_settings_without_effect(request, monkeypatch):
    """They are refused alone, but are cells of valid sweeps, so the engine must get them right."""
    if request.path.name.startswith("test_twin_"):
        monkeypatch.setattr("evocore.experiment.rules.check_effect", lambda *_: None)
