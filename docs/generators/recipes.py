"""Regenerate recipes.md and its figures: `python docs/generators/recipes.py`.

The plug-ins are the files in docs/recipes, which the page quotes.
"""

from gallery import DOCS, section
from studies.recipes import STUDIES

INTRODUCTION = """\
# Recipes

Five [plug-ins](plugins.md) to copy and change, from the files in [`recipes/`](recipes). Numbers are
means over runs in the final generation, ± half the 95% interval. They describe this model at these
settings only.
"""

if __name__ == "__main__":
    sections = [section(study, "recipes") for study in STUDIES]
    (DOCS / "recipes.md").write_text("\n".join([INTRODUCTION, *sections]))
