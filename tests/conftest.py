"""Fixtures that several test files share."""

import pytest


@pytest.fixture(autouse=True)
def the_twin_may_try_settings_without_effect(request, monkeypatch):
    """They are refused alone, but are cells of valid sweeps, so the engine must get them right."""
    if request.path.name.startswith("test_twin_"):
        monkeypatch.setattr("evocore.experiment.rules.check_effect", lambda *_: None)
