"""The HTML around the plots. Its controls are the browser's own, which keyboards know."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evocore.metrics import CAUSES, HEADLINE
from evocore_cli.explorer import controls, plots
from evocore_cli.explorer.menu import Menu
from evocore_cli.explorer.words import LESSONS


def render(menu: Menu, changes: dict[str, str]) -> str:
    """The page, which opens at the menu's first start with these changes."""
    loader = PackageLoader("evocore_cli.explorer", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    starts = {
        name: {
            "description": start.description,
            "values": {key: controls.as_text(value) for key, value in start.values.items()},
        }
        for name, start in menu.starts.items()
    }
    facts: dict[str, Any] = {
        "starts": starts,
        "opening": {"start": next(iter(starts)), "changes": changes},
        "lessons": [lesson._asdict() for lesson in LESSONS],
        "stops": {key: controls.stops(spec) for key, spec in menu.specs.items()},
        "levels": {key: controls.levels(spec) for key, spec in menu.specs.items()},
    }
    variables = {
        "facts": facts,
        "topics": controls.by_topic(menu.specs),
        "panels": menu.panels,
        "caused": [menu.panels[name] for name in HEADLINE],
        "causes": CAUSES,
        "dots": plots.MAX_DOTS,
        "rings": plots.MAX_RINGS,
        "colours": plots.CAUSE_COLOURS | {"held-out": plots.ORANGE},
        "colour_of": plots.colour_of,
    }
    return environment.get_template("page.html").render(variables)
