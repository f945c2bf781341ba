from __future__ import annotations

import evocore

plugin = evocore.Plugin(oversight=0.0)


@plugin.fitness
def with_oversight(model, world):
    return model.fitness + world.setting.oversight * model.true_value


@plugin.metric
def worst_belief(model, world):
    return world.value[model.beliefs].min()
