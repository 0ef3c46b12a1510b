/* The label votes. Labels are compared as keys, and never pass through a float. */
#ifndef VW_MATH_VOTE_H
#define VW_MATH_VOTE_H

#include "math/key.h"
#include "math/missing.h"
#include "math/position.h"

/* A position that is nearly a whole or half index votes as if it were one. */
VW_FN vw_i64 vw_snapped(vw_i64 position, int bits)
{
    const vw_i64 midway = (vw_i64)1 << (bits - 1), snap = (vw_i64)1 << (bits - VW_SNAP_BITS);
    const vw_i64 near = (position + snap) & -midway;
    return position - near <= snap ? near : position;
}

#define VW_MAX_BALLOTS 8

/* Of linear weights, the nearest voxel has the last of the heaviest. Gives its key, and the weight
 * of all that share that. */
VW_FN vw_key vw_nearest_ballot(const vw_key *key, const vw_real *weight, int count, vw_real *sum)
{
    vw_key nearest = key[0];
    vw_real heaviest = weight[0];
    VW_UNROLL
    for (int i = 1; i < count; i++) {
        nearest = weight[i] >= heaviest ? key[i] : nearest;
        heaviest = weight[i] >= heaviest ? weight[i] : heaviest;
    }
    *sum = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++)
        *sum += key[i] == nearest ? weight[i] : 0;
    return nearest;
}

/* The winner among a few taps, whose weights sum to 1. It compares every pair, without a branch.
 * `zero` is the key of the label 0. */
VW_FN vw_key vw_vote_of_few(const vw_key *key, const vw_real *weight, int count, int rule,
                            vw_key zero)
{
    /* The first tap of each label collects the rest. The later ones have less, and the same key. */
    vw_real sum[VW_MAX_BALLOTS], most = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        sum[i] = weight[i];
        VW_UNROLL
        for (int j = i + 1; j < count; j++)
            sum[i] = key[j] == key[i] ? sum[i] + weight[j] : sum[i];
        most = sum[i] > most ? sum[i] : most;
    }
    const vw_real enough = (rule == VW_HALF_OR_ZERO ? VW_REAL(0.5) : most) - VW_TIE_MARGIN;
    vw_key smallest = ~(vw_key)0, largest = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        smallest = ((sum[i] >= enough) & (key[i] < smallest)) ? key[i] : smallest;
        largest = ((sum[i] >= enough) & (key[i] > largest)) ? key[i] : largest;
    }
    if (rule == VW_HALF_OR_ZERO)
        return most >= enough ? largest : zero;
    vw_real of_nearest;
    const vw_key nearest = vw_nearest_ballot(key, weight, count, &of_nearest);
    return rule == VW_TIES_TO_NEAREST && of_nearest >= enough ? nearest : smallest;
}

/* A vote of many taps needs no list of labels. It takes one pass over the taps for each candidate,
 * which also finds the next: the key that follows it, wrapping around. Start with the likeliest. */
typedef struct vw_election {
    vw_key first, candidate, winner;
    vw_real most, uncounted;
} vw_election;

VW_FN vw_election vw_election_open(vw_key likeliest)
{
    const vw_election election = {likeliest, likeliest, likeliest, 0, 1};
    return election;
}

/* A pass keeps the least of these. A macro, so that it takes vectors too. */
#define VW_KEYS_BETWEEN(candidate, key) ((key) - ((candidate) + 1))

/* Takes what a pass found. Returns whether another is needed. */
VW_FN bool vw_election_count(vw_election *election, vw_real weight, vw_key keys_to_next)
{
    const bool ties = weight >= election->most - VW_TIE_MARGIN;
    if (weight > election->most + VW_TIE_MARGIN || (ties && election->candidate < election->winner))
        election->winner = election->candidate;
    election->most = weight > election->most ? weight : election->most;
    election->uncounted -= weight;
    election->candidate += keys_to_next + 1;
    return election->candidate != election->first &&
           election->uncounted >= election->most - 2 * VW_TIE_MARGIN;
}

#endif
