"""A crowded band pays little, in any unit."""

import numpy as np

from bandshare import Model


class OtherUnits(Model):
    class Parameters(Model.Parameters):
        factor: float = 1.0
        offset: float = 0.0

    def expected(self, availability, actions):
        crowds = np.bincount(actions.band, minlength=self.bands)[actions.band]
        return self.parameters.offset + self.parameters.factor * availability[actions.band] / crowds**2
