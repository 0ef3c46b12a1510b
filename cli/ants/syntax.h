/* What is peculiar to ANTs' command lines: terms such as Gaussian[1,3] or [ file , 1 ], switches
 * that take 0 or 1, and several transforms after one flag. */
#ifndef CLI_ANTS_SYNTAX_H
#define CLI_ANTS_SYNTAX_H

#include "arguments.h"

/* Adds the settings of the flag at `*cursor`, and steps on to the last word of its values. */
vw_status ants_read_values(char ***cursor, setting flag, arguments *args, vw_error *err);

enum { MAX_TERM_PARAMETERS = 2, LONGEST_TERM = 4200 /* room for any path */ };

/* Name[first,second]. The name may be empty, and without brackets it is the whole text. */
typedef struct ants_term {
    const char *name;
    const char *parameters[MAX_TERM_PARAMETERS]; /* NULL if absent, and never empty */
    char pieces[LONGEST_TERM + 1];               /* what those point into */
} ants_term;

vw_status ants_term_parse(const setting *given, ants_term *term, vw_error *err);

/* The 0 or 1 of Name[file,1]; false if absent. */
vw_status ants_term_switch(const setting *given, const ants_term *term, bool *on, vw_error *err);

#endif
