"""The best way to part a node's categories in two."""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ..core.cells cimport number_key
from ..criteria.scorer cimport (
    CHANNELS, ONE_QUANTITY, TWO_CLASSES, WEIGHT, add_sums, clear_sums, gain_of, is_allowed, subtract_sums
)
from ..core.memory cimport reserve
from ..sort.presort cimport KeyedItem, sort_keyed

cdef enum:
    MAX_EXHAUSTIVE = 12  # categories, and so 2,047 subsets
    MAX_ORDERINGS = 8
    MAX_SWEEPS = 8


cdef struct SubsetSearch:
    const Scorer* scorer
    const double* bins
    Py_ssize_t n_bins
    uint8_t* sides       # of the best subset so far: 1 for a category in it
    double gain
    double refused_gain  # the most that a subset gained which the limits on leaves forbid
    double* subset       # scratch sums
    KeyedItem* order


cdef inline bint improves(SubsetSearch* search) noexcept nogil:
    """Take the gain of `search.subset` if it is the best so far."""
    cdef double gain = gain_of(search.scorer, search.subset)
    if not gain > search.gain + search.scorer.tolerance:
        return False
    if not is_allowed(search.scorer, search.subset):
        search.refused_gain = max(search.refused_gain, gain)
        return False
    search.gain = gain
    return True


cdef inline void toggle(SubsetSearch* search, Py_ssize_t index, bint joins) noexcept nogil:
    cdef Py_ssize_t width = search.scorer.width
    if joins:
        add_sums(search.subset, search.bins + index * width, width)
    else:
        subtract_sums(search.subset, search.bins + index * width, width)


cdef void try_prefixes(SubsetSearch* search, Py_ssize_t channel) noexcept nogil:
    """Order the categories by their mean in one channel, and try each cut of that order."""
    cdef Py_ssize_t index, best = -1, width = search.scorer.width
    cdef const double* sums
    for index in range(search.n_bins):
        sums = search.bins + index * width
        search.order[index] = KeyedItem(number_key(sums[channel] / sums[WEIGHT]), index)
    sort_keyed(search.order, search.n_bins)
    clear_sums(search.subset, width)
    for index in range(search.n_bins - 1):
        toggle(search, search.order[index].item, True)
        if improves(search):
            best = index
    if best >= 0:
        for index in range(search.n_bins):
            search.sides[search.order[index].item] = index <= best


cdef void try_all_subsets(SubsetSearch* search) noexcept nogil:
    """In Gray code order, where each subset differs from the last by one category."""
    cdef Py_ssize_t step, index, members = 0, best = 0
    clear_sums(search.subset, search.scorer.width)
    for step in range(1, 1 << (search.n_bins - 1)):
        index = 0
        while not (step >> index) & 1:
            index += 1
        members ^= 1 << index
        toggle(search, index, (members >> index) & 1)
        if improves(search):
            best = members
    if best:
        for index in range(search.n_bins):
            search.sides[index] = (best >> index) & 1


cdef void try_single_moves(SubsetSearch* search) noexcept nogil:
    """Move one category at a time to the other side, for as long as that gains."""
    cdef Py_ssize_t index, n_sweeps = 0
    cdef bint moved = search.gain > -INFINITY
    while moved and n_sweeps < MAX_SWEEPS:
        moved, n_sweeps = False, n_sweeps + 1
        clear_sums(search.subset, search.scorer.width)
        for index in range(search.n_bins):
            if search.sides[index]:
                toggle(search, index, True)
        for index in range(search.n_bins):
            toggle(search, index, not search.sides[index])
            if improves(search):
                search.sides[index] ^= 1
                moved = True
            else:
                toggle(search, index, search.sides[index])


cdef void weigh_by_spread(const SubsetSearch* search, double* weights) noexcept nogil:
    """Give each channel its squares between the categories."""
    cdef const double* total = search.scorer.total
    cdef const double* sums
    cdef Py_ssize_t index, channel, width = search.scorer.width
    clear_sums(weights, width)
    for index in range(search.n_bins):
        sums = search.bins + index * width
        for channel in range(CHANNELS, width):
            weights[channel] += (sums[channel] - total[channel] * (sums[WEIGHT] / total[WEIGHT])) ** 2 / sums[WEIGHT]


cdef void try_heaviest_channels(SubsetSearch* search, double* weights) noexcept nogil:
    cdef Py_ssize_t channel, heaviest, width = search.scorer.width
    if search.scorer.n_targets > 1:  # their totals do not compare
        weigh_by_spread(search, weights)
    else:
        memcpy(weights, search.scorer.total, width * sizeof(double))
    for _ in range(min(width - CHANNELS, MAX_ORDERINGS)):
        heaviest = CHANNELS
        for channel in range(CHANNELS, width):
            if weights[channel] > weights[heaviest]:
                heaviest = channel
        weights[heaviest] = -1
        try_prefixes(search, heaviest)


cdef double best_subset(
    const Scorer* scorer, const double* bins, Py_ssize_t n_bins, uint8_t* sides, Buffer* scratch
) except? -2 nogil:
    """Fill in each bin's branch, and return the gain, or -inf if no split is allowed.

    With two classes or a number as the target, the best subset is a prefix of the categories ordered by
    their mean, unless a limit on leaves forbids that one. Otherwise all subsets are tried while there are
    few; beyond that, the orders by the heaviest classes or the most varied targets, and then single moves.
    """
    cdef Py_ssize_t width = scorer.width
    cdef double* sums = <double*>reserve(scratch, 2 * width * sizeof(double) + n_bins * sizeof(KeyedItem))
    cdef SubsetSearch search = SubsetSearch(
        scorer, bins, n_bins, sides, -INFINITY, -INFINITY, sums, <KeyedItem*>(sums + 2 * width)
    )
    cdef bint has_one_order = scorer.layout == TWO_CLASSES or scorer.layout == ONE_QUANTITY
    memset(sides, 0, n_bins)
    if has_one_order:
        try_prefixes(&search, width - 1)
        if not search.refused_gain > search.gain:
            return search.gain
    if n_bins <= MAX_EXHAUSTIVE:
        try_all_subsets(&search)
        return search.gain
    if not has_one_order:
        try_heaviest_channels(&search, sums + width)
    try_single_moves(&search)
    return search.gain
