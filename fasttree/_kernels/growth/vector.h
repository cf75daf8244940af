/* The stable two-way partition, with the widest vectors that the processor has.
 *
 * Each function renumbers `n` positions through `moves`, writes those below `middle` to `first` and the rest
 * to `second`, and returns how many went to `first`. `first` may be `source`, or lie before it. `second` needs
 * room for `n` positions. */
#ifndef FASTTREE_VECTOR_H
#define FASTTREE_VECTOR_H
#include <stddef.h>
#include <stdint.h>

enum { PORTABLE, AVX2, AVX512 };
enum { FEW_POSITIONS = 16 };

static ptrdiff_t part_portable(const int32_t *source, ptrdiff_t n, const int32_t *moves, int32_t middle,
                               int32_t *first, int32_t *second) {
    ptrdiff_t n_first = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t position = moves[source[i]];
        first[n_first] = position; /* both stores, since a jump could not be predicted */
        second[i - n_first] = position;
        n_first += position < middle;
    }
    return n_first;
}

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
#include <immintrin.h>

static int32_t chosen_first[256][8]; /* for each mask, the lanes that it has, in order */

static int widest_vectors(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int lane = 0, n = 0; lane < 8; lane++)
            if (mask >> lane & 1) chosen_first[mask][n++] = lane;
    return __builtin_cpu_supports("avx512f") ? AVX512 : __builtin_cpu_supports("avx2") ? AVX2 : PORTABLE;
}

__attribute__((target("avx2,popcnt"))) static ptrdiff_t
part_avx2(const int32_t *source, ptrdiff_t n, const int32_t *moves, int32_t middle, int32_t *first,
          int32_t *second) {
    ptrdiff_t i = 0, n_first = 0;
    for (; i + 8 <= n; i += 8) {
        const int32_t *s = source + i;
        /* Eight loads beat the gather instruction on many processors. */
        __m256i moved = _mm256_setr_epi32(moves[s[0]], moves[s[1]], moves[s[2]], moves[s[3]], moves[s[4]],
                                          moves[s[5]], moves[s[6]], moves[s[7]]);
        int mask = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(middle), moved)));
        __m256i low = _mm256_loadu_si256((const __m256i *)chosen_first[mask]);
        __m256i high = _mm256_loadu_si256((const __m256i *)chosen_first[mask ^ 255]);
        _mm256_storeu_si256((__m256i *)(first + n_first), _mm256_permutevar8x32_epi32(moved, low));
        _mm256_storeu_si256((__m256i *)(second + i - n_first), _mm256_permutevar8x32_epi32(moved, high));
        n_first += __builtin_popcount(mask);
    }
    return n_first + part_portable(source + i, n - i, moves, middle, first + n_first, second + i - n_first);
}

__attribute__((target("avx512f,popcnt"))) static inline int store_chosen(int32_t *out, __mmask16 mask, __m512i lanes) {
    int n = __builtin_popcount(mask);
    _mm512_mask_storeu_epi32(out, (1u << n) - 1, _mm512_maskz_compress_epi32(mask, lanes));
    return n;
}

__attribute__((target("avx512f,popcnt"))) static ptrdiff_t
part_avx512(const int32_t *source, ptrdiff_t n, const int32_t *moves, int32_t middle, int32_t *first,
            int32_t *second) {
    ptrdiff_t i = 0, n_first = 0;
    for (; i + 16 <= n; i += 16) {
        __m512i moved = _mm512_i32gather_epi32(_mm512_loadu_si512(source + i), moves, 4);
        __mmask16 mask = _mm512_cmplt_epi32_mask(moved, _mm512_set1_epi32(middle));
        _mm512_storeu_si512(first + n_first, _mm512_maskz_compress_epi32(mask, moved));
        _mm512_storeu_si512(second + i - n_first, _mm512_maskz_compress_epi32((__mmask16)~mask, moved));
        n_first += __builtin_popcount(mask);
    }
    __mmask16 rest = (1u << (n - i)) - 1;
    __m512i moved = _mm512_maskz_loadu_epi32(rest, source + i);
    moved = _mm512_mask_i32gather_epi32(moved, rest, moved, moves, 4);
    __mmask16 mask = _mm512_mask_cmplt_epi32_mask(rest, moved, _mm512_set1_epi32(middle));
    store_chosen(second + i - n_first, rest & ~mask, moved);
    return n_first + store_chosen(first + n_first, mask, moved);
}

/* For a node of at most FEW_POSITIONS rows from `start`, all in one register. The second branch is written after the
 * first, or over it. */
__attribute__((target("avx512f,popcnt"))) static ptrdiff_t
part_few(const int32_t *source, int n, const int32_t *moves, int32_t start, int n_rows, int32_t middle,
         int keeps_first, int32_t *out) {
    __mmask16 listed = (1u << n) - 1;
    __m512i at = _mm512_sub_epi32(_mm512_maskz_loadu_epi32(listed, source), _mm512_set1_epi32(start));
    __m512i moved = _mm512_permutexvar_epi32(at, _mm512_maskz_loadu_epi32((1u << n_rows) - 1, moves + start));
    __mmask16 mask = _mm512_mask_cmplt_epi32_mask(listed, moved, _mm512_set1_epi32(middle));
    int n_first = __builtin_popcount(mask), n_kept = n_first & -keeps_first;
    __m512i both = _mm512_mask_expand_epi32(_mm512_maskz_compress_epi32(mask, moved), (__mmask16)(~0u << n_kept),
                                            _mm512_maskz_compress_epi32(listed & ~mask, moved));
    _mm512_mask_storeu_epi32(out, listed, both);
    return n_first;
}
#else
#define part_few(...) 0 /* never called */
static int widest_vectors(void) { return PORTABLE; }
#define part_avx2 part_portable
#define part_avx512 part_portable
#endif

static inline ptrdiff_t part(int vectors, const int32_t *source, ptrdiff_t n, const int32_t *moves,
                             int32_t middle, int32_t *first, int32_t *second) {
    if (vectors == AVX512 && n >= 16) return part_avx512(source, n, moves, middle, first, second);
    if (vectors >= AVX2 && n >= 8) return part_avx2(source, n, moves, middle, first, second);
    return part_portable(source, n, moves, middle, first, second);
}
#endif
