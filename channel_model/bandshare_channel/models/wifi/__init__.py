"""The model `wifi`: carrier sense, collisions and hidden terminals under 802.11a and 802.11ax.

`model` turns actions into a `scene`, `modes` works out who hears and hits whom in it, and `airtime` what each gets.
With traffic, `delay` and `turns` add to a packet's time in its queue.
"""

from bandshare_channel.models.wifi.model import Wifi

__all__ = ["Wifi"]
