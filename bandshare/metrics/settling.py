"""Follows a run's course since its last one-off change, to tell from which round it was steady."""

import numpy as np

from bandshare.metrics.series import CourseLog
from bandshare.theory.judging.observer import Observer, RoundMetrics


class Settling:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._users = 0
        self._users_changed_in = 0
        self.course = self._course_from(0)

    def add(self, first: int, judged: RoundMetrics) -> None:
        if self._observer.connected.any():  # the others are not part of the contest, and may hop for ever
            welfare = judged.usual_connected_welfare
            switches = judged.connected_switches
            users = judged.connected_users
        else:
            welfare = judged.usual_welfare
            switches = judged.switches
            users = judged.users
        if len(changed := (judged.users != np.concatenate(([self._users], judged.users[:-1]))).nonzero()[0]):
            self._users_changed_in = first + int(changed[-1])
            self._users = int(judged.users[-1])
        end = first + len(users)
        since = max(self._users_changed_in, self._observer.schedule.last_change(end, repeats=False))
        if since > self.course.since:
            self.course = self._course_from(since)
        new = slice(max(0, since - first), None)
        switching = (switches / np.maximum(users, 1)).astype(np.float32)
        self.course.add(judged.nash[new], welfare[new], switching[new])

    def _course_from(self, since: int) -> CourseLog:
        observer = self._observer
        periods = observer.network.periods
        judged = observer.connected if observer.connected.any() else observer.network.counted
        return CourseLog(since, observer.one_cell, None if periods is None else periods[judged])
