#include "suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 32 };

typedef struct word {
    char letters[LONGEST_WORD + 1];
    int length;
} word;

/* Drops case and leading dashes, so that neither counts as a typo. */
static word word_of(const char *text)
{
    word result = {0};
    for (text += strspn(text, "-"); *text && result.length < LONGEST_WORD; text++)
        result.letters[result.length++] = (char)tolower((unsigned char)*text);
    return result;
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* The Damerau-Levenshtein distance: letters to insert, delete, replace or swap with a neighbour. */
static int edit_distance(const word *from, const word *to)
{
    const char *a = from->letters, *b = to->letters;
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= from->length; i++)
        for (int j = 0; j <= to->length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[from->length][to->length];
}

void suggestion_offer(suggestion *guess, const char *name)
{
    const word typed = word_of(guess->typed), known = word_of(name);
    const int distance = edit_distance(&typed, &known);
    const int shorter = smaller(typed.length, known.length);
    /* An abbreviation, or a longer form such as --interpolation or trilinear. */
    const bool one_holds_the_other = shorter >= 3 && (strstr(known.letters, typed.letters) ||
                                                      strstr(typed.letters, known.letters));
    /* Three letters are too few to guess the first: whoever types gpu does not mean cpu. */
    const int typos = shorter <= 3 && *typed.letters != *known.letters ? 0 : (shorter + 1) / 3;
    if (distance > typos && !one_holds_the_other)
        return;
    if (!guess->any_close || distance < guess->distance)
        *guess = (suggestion){guess->typed, name, true, distance};
    else if (distance == guess->distance)
        guess->closest = NULL;
}
