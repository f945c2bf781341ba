import evocore

plugin = evocore.Plugin(leaks=5, memorised=3.0)


@plugin.each_generation
def leak(world):
    for _ in range(world.setting.leaks):
        belief = int(world.random() * len(world.signal))
        world.signal[belief] = world.setting.memorised
