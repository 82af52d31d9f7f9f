"""A running Wi-Fi access point as a radio, through hostapd's control socket and the program `iw`.

People may be using the network. So it announces each switch, sends no traffic, and holds nothing that hostapd could
wait for. Only numbers leave this package: no network's name and no station's address.
"""

from bandshare_agents.radios.hostapd.radio import Hostapd

__all__ = ["Hostapd"]
