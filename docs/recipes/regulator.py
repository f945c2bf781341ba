import evocore

plugin = evocore.Plugin(limit=0.1, response=1.0, fine=0.0)


@plugin.each_generation
def regulate(world):
    setting = world.setting
    excess = world.metrics.deceptive_ratio - setting.limit
    setting.fine = max(0.0, setting.fine + setting.response * excess)


@plugin.fitness
def fined(model, world):
    return model.fitness - world.setting.fine * model.deceptive_ratio
