"""mc-top-m with pool's index. It shows how much of pool's lead is not due to talking."""

from math import log

from bandshare_agents.indices import kl_bound
from bandshare_agents.rules.mc_top_m import McTopM


class Bolder(McTopM):
    def learn(self, played, value):
        super().learn(played, value)
        for band, count in enumerate(self.counts):
            if count:
                self.indices[band] = kl_bound(self.sums[band] / count, log(self.observations / count) / count)
