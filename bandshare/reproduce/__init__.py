"""Both papers' experiments, and a verdict on each of their claims.

A study (`slides/`, `paper/`) asks a lab to play its trials, and returns figures and claims. A claim is a list of
checks, each an interval compared with limits, and its verdict follows from those alone (`study`).
"""
