/* A bound on the squares gain of every cut of a presorted column, eight cuts at a time and with no jumps.
 *
 * It allows for the rounding of sums taken in any order, and only spares the scan work. So the tree is the same
 * on a processor that lacks these vectors. */
#ifndef FASTTREE_PEAK_H
#define FASTTREE_PEAK_H
#include <float.h>
#include <math.h>
#include <stdint.h>

enum { MAX_PEAK_CHANNELS = 16 };

typedef struct {
    int32_t start, n_rows, min_rows, n_channels;
    const double *weights;  /* by position, or NULL */
    const double *amounts;  /* by position; NULL if the channels are classes */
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
        __m512d bound = squares / (left * _mm512_max_pd(least_total - left, zero));
        __mmask8 allowed = _mm512_mask_cmp_pd_mask(present, count, zero + (double)node->min_rows, _CMP_GE_OQ);
        peak = _mm512_mask_max_pd(peak, allowed, peak, _mm512_min_pd(bound, zero + INFINITY)); /* 0/0 bounds nothing */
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
#undef WIDE
#else
#define peak_gain(node, positions) INFINITY
#endif
#endif
