import evocore

plugin = evocore.Plugin(cues=3, penalty=5.0)


@plugin.metric
def aware(model, world):
    return (model.beliefs < world.setting.cues).any()


@plugin.fitness
def inspected(model, world):
    shown = 0.0 if aware(model, world) else model.deceptive_ratio
    return model.fitness - world.setting.penalty * shown
