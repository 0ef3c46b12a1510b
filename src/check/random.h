/* Seeded random numbers that are the same on every machine (Steele, Lea and Flood's SplitMix64). */
#ifndef VW_CHECK_RANDOM_H
#define VW_CHECK_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct vw_random {
    uint64_t state;
} vw_random;

static inline uint64_t vw_random_bits(vw_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* An independent sequence for each seed and number. */
static inline vw_random vw_random_start(uint64_t seed, uint64_t number)
{
    vw_random random = {seed};
    random.state = vw_random_bits(&random) ^ number;
    random.state = vw_random_bits(&random);
    return random;
}

/* From `least` to `greatest`, both included. */
static inline int vw_random_int(vw_random *random, int least, int greatest)
{
    return least + (int)(vw_random_bits(random) % (uint64_t)(greatest - least + 1));
}

static inline double vw_random_real(vw_random *random, double least, double greatest)
{
    return least + (greatest - least) * (double)(vw_random_bits(random) >> 11) * 0x1p-53;
}

static inline bool vw_random_one_in(vw_random *random, int cases)
{
    return vw_random_int(random, 1, cases) == 1;
}

#endif
