"""The built-in radio models, each with one more entry in `controls` and the physics that reads it."""

from bandshare_channel.controls import Control
from bandshare_channel.models.sinr import Sinr
from bandshare_channel.models.wifi import Wifi

SPEED = Control(1, 0.5, 4, optional=True)


class FastWifi(Wifi):
    """A faster link carries more in its airtime, but its signal is as weak as if it had far less power."""

    controls = Wifi.controls | {"speed": SPEED}

    def goodputs(self, scene, usable, luck):
        speed = scene.controls.get("speed", 1)
        return speed * super().goodputs(scene._replace(power=scene.power / speed**5), usable, luck)


class FastSinr(Sinr):
    """The same under Shannon's rate."""

    controls = Sinr.controls | {"speed": SPEED}

    def at_once(self, availability, actions, rng):
        speed = actions.controls.get("speed", 1)
        weaker = actions.copy()
        weaker.controls["power_dbm"] = actions.controls["power_dbm"] - 15 * (speed - 1)
        return speed * super().at_once(availability, weaker, rng)
