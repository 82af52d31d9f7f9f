"""The studies of the graphical game.

Source: M. Azarafrooz and R. Chandramouli, "Distributed Learning in Secondary Spectrum Sharing Graphical Game",
IEEE GLOBECOM, 2011, DOI 10.1109/GLOCOM.2011.6134250.
"""
