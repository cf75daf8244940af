/* Runs `advance` of shapley.pyx compiled for the widest vectors that the processor has. A lane is a row, and no sum
 * crosses lanes, so every width gives the same bits. */
#ifndef FASTTREE_WIDEST_H
#define FASTTREE_WIDEST_H

static void shapley_advance(void *walk);

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_MSC_VER)
__attribute__((target("avx512f"), flatten)) static void advance_avx512(void *walk) { shapley_advance(walk); }
__attribute__((target("avx2"), flatten)) static void advance_avx2(void *walk) { shapley_advance(walk); }

static void advance_widest(void *walk) {
    if (__builtin_cpu_supports("avx512f")) advance_avx512(walk);
    else if (__builtin_cpu_supports("avx2")) advance_avx2(walk);
    else shapley_advance(walk);
}
#else
#define advance_widest shapley_advance
#endif
#endif
