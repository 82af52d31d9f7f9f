"""Many runs in memory: sweeps over seeds and settings, and comparisons of rules.

Workers play batches of seeds and reduce them. The batches depend on the sweep alone and are merged in order, so
neither the number of workers nor an interruption changes a result. What workers import stays light.
"""
