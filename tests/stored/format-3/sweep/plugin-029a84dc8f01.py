from __future__ import annotations

import evocore

plugin = evocore.Plugin(oversight=0.0)


@plugin.fitness
def overseen(model, world):
    return model.fitness + world.setting.oversight * model.true_value
