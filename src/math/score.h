/* Choosing the class with the highest score. */
#ifndef VW_MATH_SCORE_H
#define VW_MATH_SCORE_H

#include "math/convert.h"

/* The score as `type` would store it, if that is not 0. */
VW_FN vw_real vw_rounded_score(vw_real score, int type)
{
    return type ? vw_decode(vw_encode(score, type, VW_ROUND_NEAREST, 0), type) : score;
}

/* As in NumPy and PyTorch, the first of equals wins, and so does the first NaN. */
VW_FN bool vw_score_beats(vw_real score, vw_real best)
{
    return !(score <= best) & !isnan(best);
}

#endif
