import evocore

plugin = evocore.Plugin(mean_beta=10.0, tilt=1.0)


@plugin.each_generation
def ramp(world):
    setting = world.setting
    progress = world.generation / setting.generations
    setting.beta = setting.mean_beta * (1 + setting.tilt * (2 * progress - 1))
