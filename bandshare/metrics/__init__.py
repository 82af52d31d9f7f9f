"""Turns finished rounds into figures: a `Metric` for each (`definitions`), one fold (`summary`), and intervals.

It may know theory, and knows nothing of folders, engines or pages.
"""
