/* A bound on the squares gain of every cut of a presorted column, eight cuts at a time and with no jumps.
 *
 * It allows for the rounding of sums taken in any order, and only spares the scan work. So the tree is the same
 * on a processor that lacks these vectors. */
#ifndef FASTTREE_PEAK_H
#define FASTTREE_PEAK_H
#include <float.h>
#include <math.h>
#include <stdint.h>

enum { MAX_PEAK_CHANNELS = 16, MAX_JOINT_CHANNELS = 2048 };

typedef struct {
    int32_t start, n_rows, min_rows, n_channels;
    const double *weights;  /* by position, or NULL */
    const double *amounts;  /* by position; NULL if the channels are classes */
    const uint64_t *class_bits; /* by position, for the classes of several targets */
    const int32_t *ranges;  /* then each class's first position and its end, `range_step` apart */
    int32_t range_step;
    const double *totals;   /* by channel */
    double weight, largest; /* of the node, and of any running sum of a channel */
} PeakNode;

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
#include <immintrin.h>
#define WIDE __attribute__((target("avx512f"), always_inline)) static inline

/* The running sums of the lanes, after `carry`, which then becomes the last of them. */
WIDE __m512d running_sums(__m512d lanes, __m512d *carry) {
#define SHIFTED(n) _mm512_castsi512_pd(_mm512_alignr_epi64(_mm512_castpd_si512(lanes), _mm512_setzero_si512(), 8 - n))
    lanes += SHIFTED(1);
    lanes += SHIFTED(2);
    lanes += SHIFTED(4);
#undef SHIFTED
    __m512d sums = lanes + *carry;
    *carry += _mm512_permutexvar_pd(_mm512_set1_epi64(7), lanes);
    return sums;
}

WIDE __m512d values_at(const double *values, const PeakNode *node, const int32_t *s, __m512i at, __mmask8 present) {
    if (node->n_rows <= 16) { /* the whole node fits two registers */
        unsigned all = (1u << node->n_rows) - 1;
        values += node->start;
        return _mm512_permutex2var_pd(_mm512_maskz_loadu_pd(all, values), at - node->start,
                                      _mm512_maskz_loadu_pd(all >> 8, values + 8));
    }
    if (present != 255) return _mm512_mask_i64gather_pd(_mm512_setzero_pd(), present, at, values, 8);
    return _mm512_setr_pd(values[s[0]], values[s[1]], values[s[2]], values[s[3]], values[s[4]], values[s[5]],
                          values[s[6]], values[s[7]]);
}

/* The peak, raised to the bounds of those of eight cuts that are present and allowed. */
WIDE __m512d raised(__m512d peak, const PeakNode *node, __m512d squares, __m512d left, double least_total,
                    __m512d count, __mmask8 present) {
    const __m512d zero = _mm512_setzero_pd();
    __m512d bound = squares / (left * _mm512_max_pd(least_total - left, zero));
    __mmask8 allowed = _mm512_mask_cmp_pd_mask(present, count, zero + (double)node->min_rows, _CMP_GE_OQ);
    return _mm512_mask_max_pd(peak, allowed, peak, _mm512_min_pd(bound, zero + INFINITY)); /* 0/0 bounds nothing */
}

WIDE double peak_of(const PeakNode *node, const int32_t *positions, int n_channels, int is_weighted, int is_quantity) {
    const __m512d zero = _mm512_setzero_pd(), one = zero + 1;
    const int32_t n_cuts = node->n_rows - node->min_rows;
    const double rounding = 4 * DBL_EPSILON * node->n_rows, slack = rounding * node->largest;
    const double least_total = node->weight * (is_weighted ? 1 - rounding : 1), per_weight = 1 / node->weight;
    __m512d carries[MAX_PEAK_CHANNELS], carried_weight = zero, peak = zero;
    __m512d count = _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8);
    for (int channel = 0; channel < n_channels; channel++) carries[channel] = zero;
    for (int64_t i = 0; i < n_cuts; i += 8, count += 8) {
        __mmask8 present = (1u << (n_cuts - i < 8 ? n_cuts - i : 8)) - 1;
        __m512i at = _mm512_cvtepi32_epi64(_mm512_castsi512_si256(_mm512_maskz_loadu_epi32(present, positions + i)));
        __m512d weights = is_weighted ? values_at(node->weights, node, positions + i, at, present) : one;
        __m512d left = is_weighted ? running_sums(weights, &carried_weight) : count, squares = zero;
        for (int channel = 0; channel < n_channels; channel++) {
            __m512d added;
            if (is_quantity) {
                added = values_at(node->amounts, node, positions + i, at, present);
            } else {
                const int32_t *range = node->ranges + channel * node->range_step;
                __m512i size = _mm512_set1_epi64(range[1] - range[0]);
                added = _mm512_maskz_mov_pd(_mm512_cmplt_epu64_mask(at - range[0], size), weights);
            }
            __m512d excess = running_sums(added, carries + channel) - left * (node->totals[channel] * per_weight);
            excess = _mm512_abs_pd(excess) + slack;
            squares += excess * excess;
        }
        peak = raised(peak, node, squares, left, least_total, count, present);
    }
    return _mm512_reduce_max_pd(peak) * node->weight * (1 + rounding);
}

/* Each call is compiled for its own constants. */
__attribute__((target("avx512f"))) static double peak_gain(const PeakNode *node, const int32_t *positions) {
    if (node->amounts) return node->weights ? peak_of(node, positions, 1, 1, 1) : peak_of(node, positions, 1, 0, 1);
    if (node->n_channels == 2) /* the second class lacks what the first has in excess */
        return 2 * (node->weights ? peak_of(node, positions, 1, 1, 0) : peak_of(node, positions, 1, 0, 0));
    return peak_of(node, positions, node->n_channels, node->weights != NULL, 0);
}

/* Lane i of the result is the sum of the lanes of rows[i]. */
WIDE __m512d lane_sums(const __m512d *rows) {
#define PAIRS(i) (_mm512_unpacklo_pd(rows[i], rows[i + 1]) + _mm512_unpackhi_pd(rows[i], rows[i + 1]))
#define HALVED(a, b) (_mm512_shuffle_f64x2(a, b, 0x88) + _mm512_shuffle_f64x2(a, b, 0xdd))
    __m512d first = HALVED(PAIRS(0), PAIRS(2)), second = HALVED(PAIRS(4), PAIRS(6));
    return HALVED(first, second);
#undef PAIRS
#undef HALVED
}

/* For several targets. Here the lanes are eight channels of one row, whose amounts lie side by side. */
WIDE double joint_peak_of(const PeakNode *node, const int32_t *positions, int is_weighted, int is_quantity) {
    const __m512d zero = _mm512_setzero_pd();
    const int64_t n_cuts = node->n_rows - node->min_rows, n_channels = node->n_channels;
    const double rounding = 4 * DBL_EPSILON * node->n_rows, per_weight = 1 / node->weight;
    const double least_total = node->weight * (is_weighted ? 1 - rounding : 1);
    /* The excesses are off by a vector of some length s, and (e + s)² ≤ (1 + d) e² + (1 + 1 / d) s² for any d. */
    const double slack = rounding * node->largest, room = 2e8 * n_channels * slack * slack;
    __m512d excesses[MAX_JOINT_CHANNELS / 8], carried_weight = zero, peak = zero;
    __m512d count = _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8);
    for (int64_t i = 0; i < n_cuts; i += 8, count += 8) {
        __mmask8 present = (1u << (n_cuts - i < 8 ? n_cuts - i : 8)) - 1;
        __m512d squares[8], left = count;
        int64_t at[8];
        for (int row = 0; row < 8; row++) {
            at[row] = positions[i + row < n_cuts ? i + row : n_cuts];
            squares[row] = zero;
        }
        for (int64_t channel = 0; channel < n_channels; channel += 8) {
            __mmask8 lanes = (1u << (n_channels - channel < 8 ? n_channels - channel : 8)) - 1;
            __m512d means = _mm512_maskz_loadu_pd(lanes, node->totals + channel) * per_weight;
            __m512d excess = i ? excesses[channel / 8] : zero;
            for (int row = 0; row < 8; row++) {
                double weight = is_weighted ? node->weights[at[row]] : 1;
                if (is_quantity) {
                    const double *amounts = node->amounts + at[row] * n_channels + channel;
                    excess += _mm512_maskz_loadu_pd(lanes, amounts) - means * weight;
                } else {
                    __mmask8 has = ((const uint8_t *)(node->class_bits + at[row]))[channel / 8];
                    excess += _mm512_mask_blend_pd(has, -means, 1 - means) * weight;
                }
                squares[row] = _mm512_fmadd_pd(excess, excess, squares[row]);
            }
            excesses[channel / 8] = excess;
        }
        if (is_weighted) {
            const double *w = node->weights;
            left = running_sums(_mm512_setr_pd(w[at[0]], w[at[1]], w[at[2]], w[at[3]], w[at[4]], w[at[5]], w[at[6]],
                                               w[at[7]]), &carried_weight);
        }
        peak = raised(peak, node, lane_sums(squares) + room, left, least_total, count, present);
    }
    return _mm512_reduce_max_pd(peak) * node->weight * (1 + rounding + 1e-8);
}

__attribute__((target("avx512f"))) static double joint_peak_gain(const PeakNode *node, const int32_t *positions) {
    if (node->amounts) return node->weights ? joint_peak_of(node, positions, 1, 1) : joint_peak_of(node, positions, 0, 1);
    return node->weights ? joint_peak_of(node, positions, 1, 0) : joint_peak_of(node, positions, 0, 0);
}
#undef WIDE
#else
#define joint_peak_gain(node, positions) INFINITY
#define peak_gain(node, positions) INFINITY
#endif
#endif
