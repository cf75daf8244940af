"""One column's best split of one node, under an algorithm's options."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .medians cimport best_absolute_cut, best_absolute_subset
from .candidates cimport Candidate, Category, categories_of, new_candidate
from ..core.cells cimport CATEGORY, EXACT_INT64, ORDERED, key_number, number_key
from .histogram cimport count_bins, count_joint_bins, group_rows, sorted_rows_of, release_histogram_scratch
from ..criteria.entropy_table cimport entropy_terms
from ..criteria.scorer cimport COUNT, MEDIANS, WEIGHT, make_joint, purity_of, start_scorer, subtract_sums
from ..growth.frontier cimport totals_of
from ..c50.grouping cimport GroupLimits, Partition, best_partition
from ..core.memory cimport release, reserve
from .options cimport BRANCH_EACH, JOIN_ALIKE
from .scan cimport SCAN_VECTORS, Cut, Items, SortedRows, best_cut, count_cuts, row_key, sum_items
from .subsets cimport best_subset

cdef enum:
    MAX_HISTOGRAM_WIDTH = 24  # with more classes than this, a small node is cheaper to sort than to count

cdef const double* ENTROPY_TERMS = entropy_terms()
cdef double NEGLIGIBLE = 1e-14  # a branch's least share of the weight; below it, sums are all rounding


cdef inline double within_rounding(const Job* job, double limit) noexcept nogil:
    """A least weight, lowered so that a branch which has exactly that weight reaches it.

    A branch's weight is the node's less a running sum, so its rounding grows with the node and not the limit.
    """
    return limit - min(DBL_EPSILON * (job.node.n_rows + 4096.0) * job.node.weight, 1e-4 * limit)


cdef inline void set_aside_blanks(Job* job, SplitOptions options, const Items* items) noexcept nogil:
    """Sum the blanks. Unless their branch is to be learned, the scorer then divides only the other rows."""
    cdef Py_ssize_t width = job.scorer.width
    cdef double* blanks = job.scratch
    cdef double* known = blanks + width
    job.blanks = NULL
    if items.n_blank:
        sum_items(items, items.n_known, items.n_known + items.n_blank, blanks, width)
        job.blanks, job.scratch = blanks, known + width
        if not options.learns_blanks:
            memcpy(known, job.scorer.total, width * sizeof(double))
            subtract_sums(known, blanks, width)
            job.scorer.total = known
            job.scorer.purity = purity_of(&job.scorer, known)


cdef inline double information(const Job* job, double weight) noexcept nogil:
    """One branch's term in the split information, times the node's weight."""
    return weight * log2(job.node.weight / weight) if weight > 0 else 0


cdef Candidate* report(
    ColumnSearch* search, SplitOptions options, const Job* job, double gain, Py_ssize_t n_categories
) except NULL nogil:
    cdef Candidate* candidate = new_candidate(&search.found, n_categories)
    candidate.node, candidate.column, candidate.gain = job.node_index, job.column_index, gain
    candidate.n_blank = 0 if job.blanks == NULL else <int32_t>job.blanks[COUNT]
    if not options.reports_every_column:
        if gain >= job.ceiling - job.scorer.tolerance / 2:  # so no column's rounding can top a perfect split
            candidate.gain = job.ceiling
        # A later column that gains no more neither raises the top nor is the leftmost near it.
        search.gains_to_beat[job.node_index] = candidate.gain
    elif job.blanks != NULL:
        candidate.split_info = information(job, job.blanks[WEIGHT])
    return candidate


cdef int report_cut(
    ColumnSearch* search, SplitOptions options, const Job* job, const Cut* cut, double doubt
) except -1 nogil:
    cdef Candidate* candidate = report(search, options, job, cut.gain, 0)
    candidate.low, candidate.high, candidate.blank_branch = cut.low, cut.high, cut.blank_branch
    candidate.n_first, candidate.doubt = cut.n_first, doubt * (1 + 1e-6)
    if options.reports_every_column:
        candidate.split_info += information(job, cut.left_weight)
        candidate.split_info += information(job, job.scorer.total[WEIGHT] - cut.left_weight)
    return 0


cdef inline double gaps_in_range(const Job* job, const Items* items, const Cut* cut) noexcept nogil:
    """How many gaps as wide as the cut's would span the node's values."""
    cdef uint64_t lowest, highest
    if Items is Histogram:
        lowest, highest = items.keys[0], items.keys[items.n_known - 1]
    else:
        lowest, highest = row_key(items, 0), row_key(items, items.n_known - 1)
        if items.n_zero:
            lowest, highest = min(lowest, number_key(0)), max(highest, number_key(0))
    if job.column.storage == EXACT_INT64:
        return <double>(highest - lowest) / <double>(cut.high - cut.low)
    cdef double n_gaps = (key_number(highest) - key_number(lowest)) / (key_number(cut.high) - key_number(cut.low))
    return n_gaps if n_gaps >= 1 else INFINITY  # an infinite value gives no scale


cdef inline void set_cut_limits(
    Job* job, ColumnSearch* search, SplitOptions options, const Items* items
) noexcept nogil:
    cdef double tenth_of_class, least_side = options.min_weight_in_two_branches
    set_aside_blanks(job, options, items)
    if not least_side:
        return
    if options.scales_ordered_cut_weight if job.column.kind == ORDERED else options.scales_cut_weight:
        tenth_of_class = 0.1 * job.scorer.total[WEIGHT] / search.frontier.n_classes
        if tenth_of_class > least_side:
            least_side = min(tenth_of_class, 25)
    job.scorer.min_weight = max(job.scorer.min_weight, within_rounding(job, least_side))


cdef void limit_cuts(Job* job, ColumnSearch* search, SplitOptions options, const Histogram* bins) noexcept nogil:
    """Make the job's scorer judge cuts as the search will."""
    set_cut_limits(job, search, options, bins)


cdef inline int search_cuts(ColumnSearch* search, SplitOptions options, Job* job, const Items* items) except -1 nogil:
    cdef double n_cuts, most_cuts, n_gaps, doubt = 0
    set_cut_limits(job, search, options, items)
    cdef const double* blanks = job.blanks if options.learns_blanks else NULL
    cdef double to_beat = search.gains_to_beat[job.node_index]
    cdef Cut cut = best_cut(&job.scorer, items, blanks, max(to_beat, job.likely_gain), job.scratch)
    if not cut.found and job.likely_gain > to_beat:
        cut = best_cut(&job.scorer, items, blanks, to_beat, job.scratch)
    if cut.found and options.charges_for_cut:
        n_cuts = most_cuts = count_cuts(&job.scorer, items)
        if Items is Histogram:
            most_cuts += items.n_hidden_cuts
        if options.charges_by_gap and job.column.kind != ORDERED:
            n_gaps = gaps_in_range(job, items, &cut)
            n_cuts, most_cuts = min(n_cuts, n_gaps), min(most_cuts, n_gaps)
        cut.gain -= log2(n_cuts)
        cut.found = cut.gain > job.scorer.tolerance
        doubt = log2(most_cuts / n_cuts) if most_cuts > n_cuts else 0
    return report_cut(search, options, job, &cut, doubt) if cut.found else 0


cdef double gain_of_each(const Scorer* scorer, const Histogram* bins, Py_ssize_t n_bins) noexcept nogil:
    """The gain of giving each bin its own branch, which no grouping of them can exceed."""
    cdef double gain = -scorer.purity
    cdef Py_ssize_t index
    for index in range(n_bins):
        gain += purity_of(scorer, bins.sums + index * scorer.width)
    return gain


cdef int search_branch_each(
    ColumnSearch* search, SplitOptions options, const Job* job, const Histogram* bins
) except -1 nogil:
    cdef Py_ssize_t index, n_large = 0
    cdef const double* sums
    for index in range(bins.n_known):
        sums = bins.sums + index * job.scorer.width
        if sums[COUNT] < job.scorer.min_rows or sums[WEIGHT] < within_rounding(job, options.min_weight_in_leaf):
            return 0
        n_large += sums[WEIGHT] >= within_rounding(job, options.min_weight_in_two_branches)
    cdef double gain = gain_of_each(&job.scorer, bins, bins.n_known)
    if n_large < 2 or not gain > search.gains_to_beat[job.node_index]:
        return 0
    cdef Candidate* candidate = report(search, options, job, gain, bins.n_known)
    cdef Category* categories = categories_of(&search.found, candidate)
    candidate.n_branches = bins.n_known
    for index in range(bins.n_known):
        categories[index] = Category(<int>key_number(bins.keys[index]), index)
        candidate.split_info += information(job, bins.sums[index * job.scorer.width + WEIGHT])
    return 0


cdef int search_joined(
    ColumnSearch* search, SplitOptions options, const Job* job, const Histogram* bins
) except -1 nogil:
    cdef Py_ssize_t index, n_bins = bins.n_known
    cdef int32_t* branches = <int32_t*>reserve(&search.sides, n_bins * sizeof(int32_t))
    cdef GroupLimits limits = GroupLimits(
        job.node.weight, 0, within_rounding(job, options.min_weight_in_two_branches), n_bins
    )
    cdef Partition best
    if n_bins < 2:
        return 0
    if job.blanks != NULL:
        limits.blank_info = information(job, job.blanks[WEIGHT])
    if options.leaves_per_weight:
        limits.max_groups = <Py_ssize_t>min(options.leaves_per_weight * job.node.weight + 1.5, n_bins)
    best_partition(&job.scorer, bins.sums, n_bins, &limits, &best, branches, &search.spare)
    if not best.n_groups:
        return 0
    cdef double gain = best.gain - best.bits * job.node.weight / job.scorer.total[WEIGHT]
    if not gain > search.gains_to_beat[job.node_index]:
        return 0
    cdef Candidate* candidate = report(search, options, job, gain, n_bins)
    cdef Category* categories = categories_of(&search.found, candidate)
    candidate.n_branches, candidate.split_info = best.n_groups, best.split_info
    for index in range(n_bins):
        categories[index] = Category(<int>key_number(bins.keys[index]), branches[index])
    return 0


cdef inline double gain_of_one_bit(const Job* job) noexcept nogil:
    cdef const Node* node = job.node
    return job.scorer.criterion.gain_of_one_bit(&job.scorer, node.impurity / node.weight) * node.row_weight


cdef int search_subsets(
    ColumnSearch* search, SplitOptions options, const Job* job, const Histogram* bins, const SortedRows* rows
) except -1 nogil:
    cdef Py_ssize_t index, n_bins = bins.n_known + (bins.n_blank if options.learns_blanks else 0)
    cdef double gain, to_beat = search.gains_to_beat[job.node_index]
    cdef double penalty = (n_bins - 2) * gain_of_one_bit(job) if options.category_penalty else 0
    cdef uint8_t* sides = <uint8_t*>reserve(&search.sides, n_bins)
    if n_bins < 2:
        return 0
    if options.criterion.form == MEDIANS:
        gain = best_absolute_subset(&job.scorer, job.node, rows, bins, n_bins, sides, &search.spare)
    elif gain_of_each(&job.scorer, bins, n_bins) - penalty + job.scorer.tolerance < to_beat:
        return 0
    else:
        gain = best_subset(&job.scorer, bins.sums, n_bins, sides, &search.spare)
    if not gain - penalty > to_beat:
        return 0
    cdef Candidate* candidate = report(search, options, job, gain - penalty, bins.n_known)
    cdef Category* categories = categories_of(&search.found, candidate)
    for index in range(bins.n_known):  # the first category takes the first branch
        categories[index] = Category(<int>key_number(bins.keys[index]), sides[index] != sides[0])
    if n_bins > bins.n_known:
        candidate.blank_branch = sides[bins.n_known] != sides[0]
    return 0


cdef inline int search_categories(
    ColumnSearch* search, SplitOptions options, Job* job, const Histogram* bins, const SortedRows* rows
) except -1 nogil:
    set_aside_blanks(job, options, bins)
    if options.grouping == BRANCH_EACH:
        return search_branch_each(search, options, job, bins)
    if options.grouping == JOIN_ALIKE:
        return search_joined(search, options, job, bins)
    return search_subsets(search, options, job, bins, rows)


cdef int search_absolute_cuts(
    ColumnSearch* search, SplitOptions options, Job* job, const SortedRows* rows
) except -1 nogil:
    cdef Cut cut
    set_aside_blanks(job, options, rows)
    cut.to_beat, cut.n_first = search.gains_to_beat[job.node_index], 0
    best_absolute_cut(&job.scorer, job.node, rows, options.learns_blanks and rows.n_blank, &cut, &search.spare)
    return report_cut(search, options, job, &cut, 0) if cut.found else 0


cdef int search_histogram(ColumnSearch* search, SplitOptions options, Job* job, const Histogram* bins) except -1 nogil:
    if job.column.kind == CATEGORY:
        return search_categories(search, options, job, bins, NULL)
    return search_cuts(search, options, job, bins)


cdef int start_job(
    Job* job, ColumnSearch* search, SplitOptions options, const Column* column, Py_ssize_t column_index,
    Py_ssize_t node_index,
) except -1 nogil:
    cdef const Node* node = &search.frontier.nodes[node_index]
    cdef Scorer* scorer = &job.scorer
    cdef double centre
    job.node, job.node_index, job.column, job.column_index = node, node_index, column, column_index
    job.ceiling, job.likely_gain = node.impurity, -INFINITY
    start_scorer(scorer, options.criterion, node.n_classes, totals_of(search.frontier, node_index), ENTROPY_TERMS)
    if search.frontier.n_targets > 1:
        make_joint(scorer, search.frontier.n_targets, node.n_classes)
    scorer.purity, scorer.tolerance = node.purity, node.tolerance
    scorer.min_rows = options.min_rows_in_leaf
    scorer.min_weight = max(within_rounding(job, options.min_weight_in_leaf), NEGLIGIBLE * node.weight)
    scorer.direction = 0 if search.directions == NULL else search.directions[column_index]
    if scorer.direction:
        centre = node.value if options.criterion.is_centred else 0
        scorer.lowest = search.bounds[2 * node_index] - centre
        scorer.highest = search.bounds[2 * node_index + 1] - centre
    job.scratch = <double*>reserve(&search.sums, (SCAN_VECTORS + 2) * scorer.width * sizeof(double))
    return 0


cdef int search_segment(
    ColumnSearch* search, SplitOptions options, const ColumnState* state, Segment* segment, double ceiling,
    double likely_gain,
) except -1 nogil:
    """Report the column's best split of the segment's node, if that has the gain to beat."""
    cdef Job job
    cdef SortedRows rows
    cdef Histogram bins
    start_job(&job, search, options, state.column, state.index, segment.node)
    job.ceiling, job.likely_gain = ceiling, likely_gain
    cdef bint is_category = state.column.kind == CATEGORY
    if state.codes != NULL and options.criterion.form != MEDIANS and (
        is_category or job.scorer.width <= MAX_HISTOGRAM_WIDTH * job.scorer.n_targets
        or job.node.n_rows > state.n_bins * job.scorer.width
    ):
        if job.scorer.n_targets > 1:
            count_joint_bins(state, job.node, search.frontier, &job.scorer, &search.counting, &bins)
        else:
            count_bins(state, segment, search.frontier, &search.counting, &bins)
        segment.is_constant = bins.n_known + (bins.n_blank if options.learns_blanks else 0) < 2
        return 0 if segment.is_constant else search_histogram(search, options, &job, &bins)

    sorted_rows_of(state, segment, search.frontier, &search.counting, &rows)
    segment.is_constant = rows.n_known + rows.n_zero == 0
    if segment.is_constant:
        return 0
    if is_category:
        group_rows(&rows, job.scorer.width, &search.counting, &bins)
        segment.is_constant = bins.n_known + bins.n_blank < 2
        return search_categories(search, options, &job, &bins, &rows)
    if options.criterion.form == MEDIANS:
        return search_absolute_cuts(search, options, &job, &rows)
    return search_cuts(search, options, &job, &rows)


cdef void release_search(ColumnSearch* search) noexcept nogil:
    release(&search.found.candidates)
    release(&search.found.categories)
    release(&search.sums)
    release(&search.sides)
    release(&search.spare)
    release_histogram_scratch(&search.counting)
