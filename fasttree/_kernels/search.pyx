"""One column's best split of one node, under an algorithm's rules."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .absolute cimport best_absolute_cut, best_absolute_subset
from .candidates cimport Candidate, Category, categories_of, new_candidate
from .cells cimport CATEGORY, EXACT_INT64, ORDERED, key_number, number_key
from .count cimport count_bins, group_rows, line_up, release_count_scratch
from .criteria cimport (
    ABSOLUTE_ERROR, CHANNELS, COUNT, ENTROPY, GINI, SQUARED_ERROR, WEIGHT, Scorer, entropy_terms,
    purity_of, subtract_sums,
)
from .frontier cimport Node, totals_of, width_of
from .grouping cimport Limits, Partition, best_partition
from .memory cimport release, reserve
from .rules cimport BRANCH_EACH, JOIN_ALIKE
from .scan cimport SCAN_VECTORS, Bins, Cut, Items, Rows, best_cut, count_cuts, row_key, sum_items
from .subsets cimport best_subset

cdef enum:
    MAX_HISTOGRAM_WIDTH = 24  # with more classes than this, a small node is cheaper to sort than to count

cdef const double* ENTROPY_TERMS = entropy_terms()
cdef double LN4 = 1.3862943611198906
cdef double NEGLIGIBLE = 1e-14  # a branch's least share of the weight; below it, sums are all rounding


cdef struct Job:  # one node and one column
    Scorer scorer
    const Node* node
    Py_ssize_t node_index
    const Lane* lane
    const double* blanks  # their sums, or NULL if there are none
    double* scratch


cdef inline double within_rounding(const Job* job, double limit) noexcept nogil:
    """A least weight, lowered so that a branch which has exactly that weight reaches it.

    A branch's weight is the node's less a running sum, so its rounding grows with the node and not the limit.
    """
    return limit - min(DBL_EPSILON * (job.node.n_rows + 4096.0) * job.node.weight, 1e-4 * limit)


cdef inline void set_aside_blanks(Job* job, Rules rules, const Items* items) noexcept nogil:
    """Sum the blanks. Unless their branch is to be learned, the scorer then divides only the other rows."""
    cdef Py_ssize_t width = job.scorer.width
    cdef double* blanks = job.scratch
    cdef double* known = blanks + width
    job.blanks = NULL
    if items.n_blank:
        sum_items(items, items.n_known, items.n_known + items.n_blank, blanks, width)
        job.blanks, job.scratch = blanks, known + width
        if not rules.learns_blanks:
            memcpy(known, job.scorer.total, width * sizeof(double))
            subtract_sums(known, blanks, width)
            job.scorer.total = known
            job.scorer.purity = purity_of(&job.scorer, known)


cdef inline double information(const Job* job, double weight) noexcept nogil:
    """One branch's term in the split information, times the node's weight."""
    return weight * log2(job.node.weight / weight) if weight > 0 else 0


cdef Candidate* report(
    Search* search, Rules rules, const Job* job, double gain, Py_ssize_t n_categories
) except NULL nogil:
    cdef Candidate* candidate = new_candidate(&search.findings, n_categories)
    candidate.node, candidate.column, candidate.gain = job.node_index, job.lane.index, gain
    candidate.saw_blanks = job.blanks != NULL
    if not rules.reports_every_column:
        if gain >= job.node.impurity - job.scorer.tolerance / 2:  # so no column's rounding can top a perfect split
            candidate.gain = job.node.impurity
        # A later column that gains no more neither raises the top nor is the leftmost near it.
        search.bars[job.node_index] = candidate.gain
    elif job.blanks != NULL:
        candidate.split_info = information(job, job.blanks[WEIGHT])
    return candidate


cdef int report_cut(Search* search, Rules rules, const Job* job, const Cut* cut) except -1 nogil:
    cdef Candidate* candidate = report(search, rules, job, cut.gain, 0)
    candidate.low, candidate.high, candidate.blank_branch = cut.low, cut.high, cut.blank_branch
    candidate.first_weight = cut.left_weight
    if rules.reports_every_column:
        candidate.split_info += information(job, cut.left_weight)
        candidate.split_info += information(job, job.scorer.total[WEIGHT] - cut.left_weight)
    return 0


cdef inline double gaps_in_range(const Job* job, const Items* items, const Cut* cut) noexcept nogil:
    """How many gaps as wide as the cut's would span the node's values."""
    cdef uint64_t lowest, highest
    if Items is Bins:
        lowest, highest = items.keys[0], items.keys[items.n_known - 1]
    else:
        lowest, highest = row_key(items, 0), row_key(items, items.n_known - 1)
        if items.n_zero:
            lowest, highest = min(lowest, number_key(0)), max(highest, number_key(0))
    if job.lane.column.storage == EXACT_INT64:
        return <double>(highest - lowest) / <double>(cut.high - cut.low)
    cdef double n_gaps = (key_number(highest) - key_number(lowest)) / (key_number(cut.high) - key_number(cut.low))
    return n_gaps if n_gaps >= 1 else INFINITY  # an infinite value gives no scale


cdef inline int search_cuts(Search* search, Rules rules, Job* job, const Items* items) except -1 nogil:
    cdef Scorer* scorer = &job.scorer
    cdef double least_side, n_cuts
    cdef bint is_ordered = job.lane.column.kind == ORDERED
    cdef Cut cut
    set_aside_blanks(job, rules, items)
    if rules.min_cases:  # C4.5 asks for a tenth of an average class on each side, within limits
        least_side = 0 if rules.charges_by_gap and is_ordered else 0.1 * scorer.total[WEIGHT] / search.level.n_classes
        least_side = rules.min_cases if least_side <= rules.min_cases else min(least_side, 25)
        scorer.min_weight = max(scorer.min_weight, within_rounding(job, least_side))
    cut = best_cut(
        scorer, items, job.blanks if rules.learns_blanks else NULL, search.bars[job.node_index], job.scratch
    )
    if cut.found and rules.min_cases:  # and charges the bits that it takes to name the cut
        n_cuts = count_cuts(scorer, items)
        if rules.charges_by_gap and not is_ordered:
            n_cuts = min(n_cuts, gaps_in_range(job, items, &cut))
        cut.gain -= log2(n_cuts)
        cut.found = cut.gain > scorer.tolerance
    return report_cut(search, rules, job, &cut) if cut.found else 0


cdef double gain_of_each(const Scorer* scorer, const Bins* bins, Py_ssize_t n_bins) noexcept nogil:
    """The gain of giving each bin its own branch, which no grouping of them can exceed."""
    cdef double gain = -scorer.purity
    cdef Py_ssize_t index
    for index in range(n_bins):
        gain += purity_of(scorer, bins.sums + index * scorer.width)
    return gain


cdef int search_branch_each(Search* search, Rules rules, const Job* job, const Bins* bins) except -1 nogil:
    cdef Py_ssize_t index, n_large = 0
    cdef const double* sums
    for index in range(bins.n_known):
        sums = bins.sums + index * job.scorer.width
        if sums[COUNT] < job.scorer.min_rows or sums[WEIGHT] < within_rounding(job, rules.min_weight_in_leaf):
            return 0
        n_large += sums[WEIGHT] >= within_rounding(job, rules.min_cases)
    cdef double gain = gain_of_each(&job.scorer, bins, bins.n_known)
    if n_large < 2 or not gain > search.bars[job.node_index]:
        return 0
    cdef Candidate* candidate = report(search, rules, job, gain, bins.n_known)
    cdef Category* categories = categories_of(&search.findings, candidate)
    candidate.n_branches = bins.n_known
    for index in range(bins.n_known):
        categories[index] = Category(<int>key_number(bins.keys[index]), index)
        candidate.split_info += information(job, bins.sums[index * job.scorer.width + WEIGHT])
    return 0


cdef int search_joined(Search* search, Rules rules, const Job* job, const Bins* bins) except -1 nogil:
    cdef Py_ssize_t index, n_bins = bins.n_known
    cdef int32_t* branches = <int32_t*>reserve(&search.sides, n_bins * sizeof(int32_t))
    cdef Limits limits = Limits(job.node.weight, 0, within_rounding(job, rules.min_cases), n_bins)
    cdef Partition best
    if n_bins < 2:
        return 0
    if job.blanks != NULL:
        limits.blank_info = information(job, job.blanks[WEIGHT])
    if rules.leaves_per_weight:
        limits.max_groups = <Py_ssize_t>min(rules.leaves_per_weight * job.node.weight + 1.5, n_bins)
    best_partition(&job.scorer, bins.sums, n_bins, &limits, &best, branches, &search.spare)
    if not best.n_groups:
        return 0
    cdef double gain = best.gain - best.bits * job.node.weight / job.scorer.total[WEIGHT]
    if not gain > search.bars[job.node_index]:
        return 0
    cdef Candidate* candidate = report(search, rules, job, gain, n_bins)
    cdef Category* categories = categories_of(&search.findings, candidate)
    candidate.n_branches, candidate.split_info = best.n_groups, best.split_info
    for index in range(n_bins):
        categories[index] = Category(<int>key_number(bins.keys[index]), branches[index])
    return 0


cdef double gain_of_one_bit(const Job* job) noexcept nogil:
    """The gain by which pure noise becomes twice as unlikely: 2 ln 2 on the scale of chi-square."""
    cdef const double* total = job.scorer.total
    cdef double share, largest = 0, variance = 0, row_weight = job.node.row_weight
    cdef Py_ssize_t channel
    if job.scorer.criterion == ENTROPY:
        return row_weight
    if job.scorer.criterion != GINI:
        return LN4 * job.node.impurity / job.node.weight * row_weight
    for channel in range(CHANNELS, job.scorer.width):
        share = total[channel] / total[WEIGHT]
        largest, variance = max(largest, share), max(variance, 2 * share * (1 - share))
    return LN4 * min(largest, variance) * row_weight  # both bound the variance in the noisiest direction


cdef int search_subsets(
    Search* search, Rules rules, const Job* job, const Bins* bins, const Rows* rows
) except -1 nogil:
    cdef Py_ssize_t index, n_bins = bins.n_known + (bins.n_blank if rules.learns_blanks else 0)
    cdef double gain, bar = search.bars[job.node_index]
    cdef double penalty = (n_bins - 2) * gain_of_one_bit(job) if rules.category_penalty else 0
    cdef uint8_t* sides = <uint8_t*>reserve(&search.sides, n_bins)
    if n_bins < 2:
        return 0
    if rules.criterion == ABSOLUTE_ERROR:
        gain = best_absolute_subset(&job.scorer, job.node, rows, bins, n_bins, sides, &search.spare)
    elif gain_of_each(&job.scorer, bins, n_bins) - penalty + job.scorer.tolerance < bar:
        return 0
    else:
        gain = best_subset(&job.scorer, bins.sums, n_bins, sides, &search.spare)
    if not gain - penalty > bar:
        return 0
    cdef Candidate* candidate = report(search, rules, job, gain - penalty, bins.n_known)
    cdef Category* categories = categories_of(&search.findings, candidate)
    for index in range(bins.n_known):  # the first category takes the first branch
        categories[index] = Category(<int>key_number(bins.keys[index]), sides[index] != sides[0])
    if n_bins > bins.n_known:
        candidate.blank_branch = sides[bins.n_known] != sides[0]
    return 0


cdef inline int search_categories(
    Search* search, Rules rules, Job* job, const Bins* bins, const Rows* rows
) except -1 nogil:
    set_aside_blanks(job, rules, bins)
    if rules.grouping == BRANCH_EACH:
        return search_branch_each(search, rules, job, bins)
    if rules.grouping == JOIN_ALIKE:
        return search_joined(search, rules, job, bins)
    return search_subsets(search, rules, job, bins, rows)


cdef int search_absolute_cuts(Search* search, Rules rules, Job* job, const Rows* rows) except -1 nogil:
    cdef Cut cut
    set_aside_blanks(job, rules, rows)
    cut.bar = search.bars[job.node_index]
    best_absolute_cut(&job.scorer, job.node, rows, rules.learns_blanks and rows.n_blank, &cut, &search.spare)
    return report_cut(search, rules, job, &cut) if cut.found else 0


cdef inline int start_job(
    Job* job, Search* search, Rules rules, const Lane* lane, Py_ssize_t node_index
) except -1 nogil:
    cdef const Node* node = &search.level.nodes[node_index]
    cdef Scorer* scorer = &job.scorer
    cdef double centre
    job.node, job.node_index, job.lane = node, node_index, lane
    scorer.criterion, scorer.entropy_terms = rules.criterion, ENTROPY_TERMS
    scorer.width, scorer.total = width_of(node), totals_of(search.level, node_index)
    scorer.purity, scorer.tolerance = node.purity, node.tolerance
    scorer.min_rows = rules.min_rows_in_leaf
    scorer.min_weight = max(within_rounding(job, rules.min_weight_in_leaf), NEGLIGIBLE * node.weight)
    scorer.direction = 0 if search.directions == NULL else search.directions[lane.index]
    if scorer.direction:
        centre = node.value if rules.criterion == SQUARED_ERROR or rules.criterion == ABSOLUTE_ERROR else 0
        scorer.lowest = search.bounds[2 * node_index] - centre
        scorer.highest = search.bounds[2 * node_index + 1] - centre
    job.scratch = <double*>reserve(&search.sums, (SCAN_VECTORS + 2) * scorer.width * sizeof(double))
    return 0


cdef int search_run(Search* search, Rules rules, const Lane* lane, Run* run) except -1 nogil:
    """Report the column's best split of the run's node, if it clears the node's bar."""
    cdef Job job
    cdef Rows rows
    cdef Bins bins
    start_job(&job, search, rules, lane, run.node)
    cdef bint is_category = lane.column.kind == CATEGORY
    if lane.codes != NULL and rules.criterion != ABSOLUTE_ERROR and (
        is_category or job.scorer.width <= MAX_HISTOGRAM_WIDTH or job.node.n_rows > lane.n_bins * job.scorer.width
    ):
        count_bins(lane, run, search.level, &search.counting, &bins)
        run.is_constant = bins.n_known + (bins.n_blank if rules.learns_blanks else 0) < 2
        if run.is_constant:
            return 0
        if is_category:
            return search_categories(search, rules, &job, &bins, NULL)
        return search_cuts(search, rules, &job, &bins)

    line_up(lane, run, search.level, &search.counting, &rows)
    run.is_constant = rows.n_known + rows.n_zero == 0
    if run.is_constant:
        return 0
    if is_category:
        group_rows(&rows, job.scorer.width, &search.counting, &bins)
        run.is_constant = bins.n_known + bins.n_blank < 2
        return search_categories(search, rules, &job, &bins, &rows)
    if rules.criterion == ABSOLUTE_ERROR:
        return search_absolute_cuts(search, rules, &job, &rows)
    return search_cuts(search, rules, &job, &rows)


cdef void release_search(Search* search) noexcept nogil:
    release(&search.findings.candidates)
    release(&search.findings.categories)
    release(&search.sums)
    release(&search.sides)
    release(&search.spare)
    release_count_scratch(&search.counting)
