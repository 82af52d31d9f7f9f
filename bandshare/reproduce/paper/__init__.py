"""The studies of Azarafrooz and Chandramouli, "Distributed Learning in Secondary Spectrum Sharing Graphical Game"."""
