/* A few operations that C has no portable word for. */
#ifndef FASTTREE_BITS_H
#define FASTTREE_BITS_H
#include <stdint.h>
#include <string.h>

/* 64 bytes, each 0 or 1, as the bits of one word. The product gathers eight of them in its top byte. */
static inline uint64_t flag_bits(const uint8_t *flags) {
    uint64_t bits = 0, eight;
    for (int first = 0; first < 64; first += 8) {
        memcpy(&eight, flags + first, 8);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        eight = __builtin_bswap64(eight);
#endif
        bits |= (eight * 0x0102040810204080ULL) >> 56 << first;
    }
    return bits;
}

#ifdef _MSC_VER
#include <intrin.h>
#define prefetch(address) ((void)0)
static inline int lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
#else
#define lowest_bit __builtin_ctzll
#define prefetch __builtin_prefetch
#endif
#endif
