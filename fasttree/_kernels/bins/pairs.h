/* Two 64-bit sums that one vector instruction adds to, where the compiler has such vectors. */
#ifndef FASTTREE_PAIRS_H
#define FASTTREE_PAIRS_H
#include <stdint.h>
#include <string.h>

typedef struct {
    int64_t first, second;
} Pair;

static inline void add_pair(Pair *sum, const Pair *term) {
#ifdef __GNUC__
    typedef int64_t Both __attribute__((vector_size(16)));
    Both total, more;
    memcpy(&total, sum, 16);
    memcpy(&more, term, 16);
    total += more;
    memcpy(sum, &total, 16);
#else
    sum->first += term->first;
    sum->second += term->second;
#endif
}
#endif
