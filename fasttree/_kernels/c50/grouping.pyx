"""C5.0's grouping of categories: keep joining the two groups that lose least gain, and take the best stage.

Each group remembers its best partner among the later groups, and the loss of joining it. If that partner is joined
to another group, the remembered loss is still a lower bound, so the group searches again only once its bound is the
least of all. That way q categories cost about q² comparisons of two groups, and not q³.
"""

from libc.math cimport INFINITY, exp, fabs, lgamma, log, log2
from libc.string cimport memcpy

from ..criteria.entropy cimport entropy_purity, entropy_term
from ..criteria.scorer cimport CHANNELS, COUNT, WEIGHT, add_sums, is_large_enough
from ..core.interrupts cimport check_interrupt
from ..core.memory cimport reserve

cdef enum:
    N_TABULATED = 64
    UNKNOWN = -1
    WORK_BETWEEN_CHECKS = 1 << 22

cdef double SAME_SHARE = 0.001  # class shares that differ by no more count as equal
cdef double ROUNDING = 1e-12
cdef double[N_TABULATED][N_TABULATED] PARTITION_BITS


cdef struct Group:
    double purity, split_info  # its terms in the partition's gain and split information
    double loss       # of joining `partner`; with none known, a lower bound
    int32_t partner
    int32_t next      # the next group that is still apart
    int32_t joined    # the earlier group that took this one in
    int32_t stage     # the number of groups that remained after that join; 0 while it is apart


cdef struct Groups:
    const Scorer* scorer
    const GroupLimits* limits
    Group* items
    double* sums
    Py_ssize_t n_bins       # categories
    Py_ssize_t n_apart      # groups now
    Py_ssize_t n_heavy      # those that weigh at least `min_cases`
    Py_ssize_t n_too_small  # those below the limits on a leaf
    double gain, split_info
    Py_ssize_t work_done  # sums compared, at most, since the last check for Ctrl-C


cdef void tabulate() noexcept:
    """S(n, k) = k S(n - 1, k) + S(n - 1, k - 1): the last item joins one of k groups, or is alone."""
    cdef double[N_TABULATED] counts
    cdef Py_ssize_t n_items, n_groups
    for n_groups in range(N_TABULATED):
        counts[n_groups] = n_groups == 0
    for n_items in range(1, N_TABULATED):
        for n_groups in range(n_items, 0, -1):
            counts[n_groups] = n_groups * counts[n_groups] + counts[n_groups - 1]
            PARTITION_BITS[n_items][n_groups] = log2(counts[n_groups])
        counts[0] = 0


tabulate()


cpdef double partition_bits(Py_ssize_t n_items, Py_ssize_t n_groups) noexcept nogil:
    """The bits that name one of the ways to divide the items into so many groups.

    That count is a Stirling number of the second kind. Beyond the table, it comes from Temme's approximation.
    """
    if n_items < N_TABULATED:
        return PARTITION_BITS[n_items][n_groups]
    if n_groups == n_items:
        return 0
    cdef double n = n_items, k = n_groups, mean = n / k, root = 0, step = 1, term
    while step > 1e-10:  # Newton's method for root · exp(-root) = mean · exp(-mean)
        term = mean * exp(root - mean)
        step = (term - root) / (1 - term)
        root += step
    return (
        log((mean - 1) / (mean * (1 - root))) / 2 + (n - k) * log((mean - 1) / (mean - root))
        + n * log(k) - k * log(n) + k * (1 - root) + lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
    ) / log(2)


cdef inline double* sums_of(const Groups* groups, Py_ssize_t index) noexcept nogil:
    return groups.sums + index * groups.scorer.width


cdef inline int count_work(Groups* groups) except -1 nogil:
    groups.work_done += groups.n_apart * groups.scorer.width
    if groups.work_done >= WORK_BETWEEN_CHECKS:
        groups.work_done = 0
        check_interrupt()
    return 0


cdef inline bint is_heavy(const Groups* groups, Py_ssize_t index) noexcept nogil:
    return sums_of(groups, index)[WEIGHT] >= groups.limits.min_cases


cdef inline bint may_join(const Groups* groups, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    """A split needs two heavy groups, so the last two must stay apart."""
    return groups.n_heavy != 2 or not (is_heavy(groups, first) and is_heavy(groups, second))


cdef void update_totals(Groups* groups, Py_ssize_t index, int sign) noexcept nogil:
    """Add a group to the partition's totals, or take it out."""
    cdef Group* group = &groups.items[index]
    cdef const double* sums = sums_of(groups, index)
    if sign > 0:
        group.purity = entropy_purity(groups.scorer, sums)
        group.split_info = sums[WEIGHT] * log2(groups.limits.weight / sums[WEIGHT]) if sums[WEIGHT] > 0 else 0
    groups.gain += sign * group.purity
    groups.split_info += sign * group.split_info
    groups.n_apart += sign
    groups.n_heavy += sign * is_heavy(groups, index)
    groups.n_too_small += sign * (not is_large_enough(groups.scorer, sums[COUNT], sums[WEIGHT]))


cdef void join(Groups* groups, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    update_totals(groups, first, -1)
    update_totals(groups, second, -1)
    add_sums(sums_of(groups, first), sums_of(groups, second), groups.scorer.width)
    update_totals(groups, first, 1)
    groups.items[second].joined, groups.items[second].stage = first, groups.n_apart


cdef inline double loss_of(const Groups* groups, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    """The gain that is lost by joining two groups."""
    cdef const double* table = groups.scorer.entropy_terms
    cdef const double* one = sums_of(groups, first)
    cdef const double* other = sums_of(groups, second)
    cdef double purity = -entropy_term(table, one[WEIGHT] + other[WEIGHT])
    cdef Py_ssize_t channel
    for channel in range(CHANNELS, groups.scorer.width):
        purity += entropy_term(table, one[channel] + other[channel])
    return groups.items[first].purity + groups.items[second].purity - purity


cdef inline bint could_lose_less(
    const Groups* groups, Py_ssize_t first, Py_ssize_t second, double loss
) noexcept nogil:
    """Whether joining the two might lose no more than `loss`, by a lower bound that takes no logarithm.

    Joining weights a and b loses a × KL(first, joint) + b × KL(second, joint). By Pinsker's inequality each KL is
    at least its L1 distance squared over 2 ln 2. If d is the L1 distance between the two groups' class shares, the
    joint shares lie d b / (a + b) from the first and d a / (a + b) from the second. So the loss is at least
    d² a b / (a + b) / (2 ln 2), and 1 / (2 ln 2) > 0.72. To avoid dividing, `distance` is d × a b.
    """
    cdef const double* one = sums_of(groups, first)
    cdef const double* other = sums_of(groups, second)
    cdef double distance = 0
    cdef Py_ssize_t channel
    for channel in range(CHANNELS, groups.scorer.width):
        distance += fabs(one[channel] * other[WEIGHT] - other[channel] * one[WEIGHT])
    return 0.72 * distance * distance <= loss * one[WEIGHT] * other[WEIGHT] * (one[WEIGHT] + other[WEIGHT])


cdef inline void consider_partner(Groups* groups, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    cdef Group* group = &groups.items[first]
    cdef double loss
    if may_join(groups, first, second) and could_lose_less(groups, first, second, group.loss):
        loss = loss_of(groups, first, second)
        if loss < group.loss - groups.scorer.tolerance:
            group.loss, group.partner = loss, second


cdef int join_alike(Groups* groups) except -1 nogil:
    """Join each category to the first group whose class shares it has."""
    cdef Py_ssize_t index, earlier, channel, last = 0
    cdef const double* one
    cdef const double* other
    for index in range(1, groups.n_bins):
        count_work(groups)
        earlier, one = 0, sums_of(groups, index)
        while earlier < groups.n_bins:
            other = sums_of(groups, earlier)
            for channel in range(CHANNELS, groups.scorer.width):
                if fabs(one[channel] * other[WEIGHT] - other[channel] * one[WEIGHT]) > (
                    SAME_SHARE * one[WEIGHT] * other[WEIGHT]
                ):
                    break
            else:
                join(groups, earlier, index)
                break
            earlier = groups.items[earlier].next
        else:
            groups.items[last].next, last = index, index
    return 0


cdef Py_ssize_t cheapest_join(Groups* groups) except -2 nogil:
    """The group that loses least by joining its partner, or UNKNOWN if none may join."""
    cdef Group* items = groups.items
    cdef Py_ssize_t index, best
    while True:
        count_work(groups)
        best, index = 0, items[0].next
        while index < groups.n_bins:
            if items[index].loss < items[best].loss - groups.scorer.tolerance:
                best = index
            index = items[index].next
        if items[best].loss == INFINITY:
            return UNKNOWN
        if items[best].partner != UNKNOWN and may_join(groups, best, items[best].partner):
            return best
        items[best].loss, index = INFINITY, items[best].next
        while index < groups.n_bins:
            consider_partner(groups, best, index)
            index = items[index].next


cdef void join_partners(Groups* groups, Py_ssize_t first) noexcept nogil:
    """Join a group to its partner, and mend what the others remember.

    The joined group has no bound any more. Nor have the heavy groups, if a third one now lets them join each other.
    """
    cdef Group* items = groups.items
    cdef Py_ssize_t index = 0, second = items[first].partner, n_heavy = groups.n_heavy
    join(groups, first, second)
    while index < groups.n_bins:
        if items[index].next == second:
            items[index].next = items[second].next
        if index == first or (n_heavy == 2 < groups.n_heavy and is_heavy(groups, index)):
            items[index].loss, items[index].partner = -INFINITY, UNKNOWN
        elif items[index].partner == first or items[index].partner == second:
            items[index].partner = UNKNOWN
        if index < first:
            consider_partner(groups, index, first)
        index = items[index].next


cdef void keep_if_best(const Groups* groups, Partition* best) noexcept nogil:
    if groups.n_heavy < 2 or groups.n_too_small or groups.n_apart > groups.limits.max_groups:
        return
    cdef double bits = partition_bits(groups.n_bins, groups.n_apart)
    if not best.n_groups or (
        (groups.gain - bits) / groups.split_info >= (best.gain - best.bits) / best.split_info - ROUNDING
    ):
        best[0] = Partition(groups.n_apart, groups.gain, groups.split_info, bits)


cdef int best_partition(
    const Scorer* scorer, const double* bins, Py_ssize_t n_bins, const GroupLimits* limits, Partition* best,
    int32_t* branches, Buffer* scratch,
) except -1 nogil:
    """Find the stage of the best (gain - bits) / split information, and the branch that it gives each category."""
    cdef size_t size = n_bins * scorer.width * sizeof(double)
    cdef double* sums = <double*>reserve(scratch, size + n_bins * sizeof(Group))
    cdef Group* items = <Group*>(sums + n_bins * scorer.width)
    cdef Groups groups = Groups(scorer, limits, items, sums, n_bins, 0, 0, 0, -scorer.purity, limits.blank_info, 0)
    cdef Py_ssize_t index, n_branches = 0
    memcpy(sums, bins, size)
    best.n_groups = 0
    for index in range(n_bins):
        items[index] = Group(0, 0, -INFINITY, UNKNOWN, n_bins, 0, 0)
        update_totals(&groups, index, 1)
    if groups.n_heavy == 0:
        return 0
    keep_if_best(&groups, best)
    join_alike(&groups)
    keep_if_best(&groups, best)
    while groups.n_apart > 2:
        index = cheapest_join(&groups)
        if index == UNKNOWN:
            break
        join_partners(&groups, index)
        keep_if_best(&groups, best)
    if not best.n_groups:
        return 0
    for index in range(n_bins):
        if items[index].stage >= best.n_groups:
            branches[index] = branches[items[index].joined]
        else:
            branches[index] = n_branches
            n_branches += 1
    return 0
