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

/* The rule of VW_NEAREST with missing data, which follows the values of vw_label_rule. The nearest
 * voxel wins or, if it is missing, the valid one of the most linear weight; of equals, the
 * smallest.
 */
#define VW_NEAREST_VALID 16

/* Of linear weights, the nearest voxel has the last of the heaviest. */
VW_FN vw_key vw_nearest_key(const vw_key *key, const vw_real *weight, int count)
{
    vw_key nearest = key[0];
    vw_real heaviest = weight[0];
    VW_UNROLL
    for (int i = 1; i < count; i++) {
        nearest = weight[i] >= heaviest ? key[i] : nearest;
        heaviest = weight[i] >= heaviest ? weight[i] : heaviest;
    }
    return nearest;
}

/* Compares every pair of a few taps, without a branch. The `favourite` wins any tie that it is in
 * under VW_TIES_TO_NEAREST, and wins by default under VW_HALF_OR_ZERO. */
VW_FN vw_key vw_count_votes(const vw_key *key, const vw_real *weight, int count, int rule,
                            vw_key favourite)
{
    /* The first tap of each label collects the rest. The later ones have less, and the same key. */
    vw_real sum[VW_MAX_BALLOTS], most = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        sum[i] = weight[i];
        VW_UNROLL
        for (int j = i + 1; j < count; j++)
            sum[i] =
                ((key[j] == key[i]) & (rule != VW_NEAREST_VALID)) ? sum[i] + weight[j] : sum[i];
        most = sum[i] > most ? sum[i] : most;
    }
    const vw_real enough = (rule == VW_HALF_OR_ZERO ? VW_REAL(0.5) : most) - VW_TIE_MARGIN;
    vw_key smallest = ~(vw_key)0, largest = 0;
    vw_real of_favourite = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        smallest = ((sum[i] >= enough) & (key[i] < smallest)) ? key[i] : smallest;
        largest = ((sum[i] >= enough) & (key[i] > largest)) ? key[i] : largest;
        of_favourite += key[i] == favourite ? weight[i] : 0;
    }
    if (rule == VW_HALF_OR_ZERO)
        return most >= enough ? largest : favourite;
    return rule == VW_TIES_TO_NEAREST && of_favourite >= enough ? favourite : smallest;
}

/* The winner among a few taps, whose weights sum to 1. `zero` is the key of the label 0. */
VW_FN vw_key vw_vote_of_few(const vw_key *key, const vw_real *weight, int count, int rule,
                            vw_key zero)
{
    return vw_count_votes(key, weight, count, rule,
                          rule == VW_HALF_OR_ZERO ? zero : vw_nearest_key(key, weight, count));
}

/* vw_vote_of_few where the key `missing` has no vote, but wins if too little weight is valid. */
VW_FN vw_key vw_vote_of_valid(const vw_key *key, const vw_real *weight, int count, int rule,
                              vw_key missing, vw_real min_weight)
{
    vw_real valid[VW_MAX_BALLOTS], share = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        valid[i] = key[i] == missing ? 0 : weight[i];
        share += valid[i];
    }
    const vw_key nearest = vw_nearest_key(key, weight, count);
    const vw_key counted = vw_count_votes(key, valid, count, rule, nearest);
    const vw_key winner = rule == VW_NEAREST_VALID && nearest != missing ? nearest : counted;
    return vw_is_missing(share, min_weight, VW_TIE_MARGIN) ? missing : winner;
}

/* A vote of many taps needs no list of labels. It takes one pass over the taps for each candidate,
 * which also finds the next: the key that follows it, wrapping around. Start with the nearest
 * voxel's, which is the likeliest. */
typedef struct vw_tally {
    vw_key first, candidate, winner, missing;
    vw_real most, uncounted, of_first;
    bool has_missing;
} vw_tally;

VW_FN vw_tally vw_tally_open(vw_key nearest)
{
    const vw_tally tally = {nearest, nearest, nearest, 0, 0, 1, 0, false};
    return tally;
}

/* Excludes the key of missing data, given a tally that has counted just that key. Returns whether
 * enough weight is left. */
VW_FN bool vw_tally_leave_out(vw_tally *tally, const vw_tally *of_missing, vw_real min_weight)
{
    tally->has_missing = true;
    tally->missing = of_missing->first;
    tally->uncounted = of_missing->uncounted;
    return !vw_is_missing(tally->uncounted, min_weight, VW_TIE_MARGIN);
}

/* A pass finds the next candidate as the least of these. The macro takes vectors too. */
#define VW_KEYS_BETWEEN(candidate, key) ((key) - ((candidate) + 1))

/* Takes what a pass found. Returns whether another is needed. */
VW_FN bool vw_tally_count(vw_tally *tally, vw_real weight, vw_key keys_to_next)
{
    weight = tally->has_missing && tally->candidate == tally->missing ? 0 : weight;
    tally->of_first = tally->candidate == tally->first ? weight : tally->of_first;
    const bool ties = weight >= tally->most - VW_TIE_MARGIN;
    if (weight > tally->most + VW_TIE_MARGIN || (ties && tally->candidate < tally->winner))
        tally->winner = tally->candidate;
    tally->most = weight > tally->most ? weight : tally->most;
    tally->uncounted -= weight;
    tally->candidate += keys_to_next + 1;
    return tally->candidate != tally->first && tally->uncounted >= tally->most - 2 * VW_TIE_MARGIN;
}

VW_FN vw_key vw_tally_winner(const vw_tally *tally, int rule)
{
    return rule == VW_TIES_TO_NEAREST && tally->of_first >= tally->most - VW_TIE_MARGIN
               ? tally->first
               : tally->winner;
}

#endif
