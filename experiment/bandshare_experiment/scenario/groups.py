"""Which group each user belongs to."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.graph import Graph
from bandshare_experiment.scenario.tables import Group
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

_UNASSIGNED = -1


def assign_groups(groups: list[Group], graph: Graph, file_bands: Floats | None = None) -> Ints:
    """Groups that name their users pick first, then fixed ones that go by `file_bands`, then those that ask for a
    degree, then the rest in order."""
    by_file = [file_bands is not None and group.wants_column for group in groups]
    has_band = np.zeros(graph.size, np.bool_) if file_bands is None else ~np.isnan(file_bands)
    sizes = [group.size for group in groups]
    for index in (index for index, size in enumerate(sizes) if size is None and by_file[index]):
        named = {name for group in groups for name in group.at or ()}
        unnamed = sum(graph.name(user) not in named for user in np.flatnonzero(has_band).tolist())
        sizes[index] = left = unnamed - sum(g.count or 0 for g in groups if g.wants_column and not g.at)
        if left <= 0:
            raise InputError(f"groups.{index}: no row with a channel or a band is left for it. Fill some in.")
    counted = sum(size or 0 for size in sizes)
    rest = graph.size - counted
    open_ended = None in sizes
    if open_ended and not rest and has_band.all():
        raise InputError(
            "groups: every row has a channel or a band, so all users are fixed. Empty that cell in the rows of your "
            "own users, or name them in their group's `at`."
        )
    if rest < 0 or (rest > 0) != open_ended:
        raise InputError(
            f"groups: they count {counted} users{' and a further group' if open_ended else ''}, but the topology "
            f"has {graph.size}. Make the counts add up, or leave one count out to take the rest."
        )
    group_of = np.full(graph.size, _UNASSIGNED)
    turns = sorted(range(len(groups)), key=lambda i: (not groups[i].at, not by_file[i], groups[i].at_degree is None))
    for index in turns:
        group = groups[index]
        free = np.flatnonzero(group_of == _UNASSIGNED)
        if by_file[index] and not group.at:
            free = free[np.argsort(~has_band[free], kind="stable")]
        if group.at:
            free_by_name = {graph.name(user): user for user in free.tolist()}
            for name in group.at:
                if name not in free_by_name:
                    cure = suggestion(name, list(free_by_name)[:20])
                    raise InputError(f"groups.{index}.at: no user is named '{name}', or it is named twice. {cure}")
                group_of[free_by_name.pop(name)] = index
            continue
        if group.at_degree is not None:
            free = free[np.lexsort((np.abs(graph.degrees[free] - group.at_degree), ~has_band[free] & by_file[index]))]
        group_of[free[: sizes[index] or rest]] = index
    for user in np.flatnonzero(np.array(by_file)[group_of] & ~has_band)[:1].tolist():
        cure = "Fill it in, or leave that user to another group."
        raise InputError(f"groups.{group_of[user]}: the file has no channel or band for '{graph.name(user)}'. {cure}")
    return group_of
