#include "ants/interpolator.h"

#include "ants/syntax.h"
#include "messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double GAUSSIAN_ALPHA = 1, MULTI_LABEL_ALPHA = 4;

/* ANTs accepts some parameters and never reads them, so they are ignored here too. */
static void warn_if_ignored(const ants_term *term, int index)
{
    if (term->parameters[index])
        print_warning("%s ignores its parameter '%s', as it does in ANTs", term->name,
                      term->parameters[index]);
}

/* Reads up to `most` numbers, written 1x1x2. */
static vw_status parse_numbers(const char *text, int most, double *numbers, int *count,
                               vw_error *err)
{
    const char *next = text;
    for (*count = 0; *count < most; next++) {
        char *end;
        const double number = strtod(next, &end);
        const bool read_as_hex = strncmp(next, "0x", 2) == 0;
        next = end;
        if (read_as_hex || !(number > 0 && isfinite(number)) || (*next && *next != 'x'))
            break;
        numbers[(*count)++] = number;
        if (!*next)
            return VW_OK;
    }
    return fail(err, VW_EINVAL, "'%s' is not a positive number%s", text,
                most > 1 ? ", or one for each axis as in 1x1x2" : "");
}

/* ANTs' sigma is a length, and by default the spacing. */
static vw_status read_sigma(const ants_term *term, const vw_grid *input, double sigma_voxels[3],
                            vw_error *err)
{
    const char *text = term->parameters[0];
    double lengths[3];
    int count = 0;
    if (text)
        TRY(parse_numbers(text, COUNT(lengths), lengths, &count, err));
    if (count > 1 && count != input->ndim)
        print_warning("%s does not suit a %dD image, so its first sigma stands for all axes, as in "
                      "ANTs",
                      text, input->ndim);
    for (int a = 0; a < input->ndim; a++)
        sigma_voxels[a] = count ? lengths[count == input->ndim ? a : 0] / input->spacing[a] : 1;
    return VW_OK;
}

static vw_status read_alpha(const ants_term *term, double *alpha, vw_error *err)
{
    int count;
    return term->parameters[1] ? parse_numbers(term->parameters[1], 1, alpha, &count, err) : VW_OK;
}

static vw_status set_gaussian(const ants_term *term, const vw_grid *input,
                              vw_resample_options *options, vw_error *err)
{
    options->kernel_alpha = GAUSSIAN_ALPHA;
    TRY(read_alpha(term, &options->kernel_alpha, err));
    return read_sigma(term, input, options->kernel_sigma, err);
}

static vw_status set_multi_label(const ants_term *term, const vw_grid *input,
                                 vw_resample_options *options, vw_error *err)
{
    double asked = options->kernel_alpha = MULTI_LABEL_ALPHA;
    TRY(read_alpha(term, &asked, err));
    if (asked != MULTI_LABEL_ALPHA)
        warn_if_ignored(term, 1);
    return read_sigma(term, input, options->kernel_sigma, err);
}

static vw_status set_spline(const ants_term *term, vw_resample_options *options, vw_error *err)
{
    const char *order = term->parameters[0] ? term->parameters[0] : "3";
    if (order[0] < '0' || order[0] > '5' || order[1])
        return fail(err, VW_EINVAL, "'%s' is not an order from 0 to 5", order);
    options->interp[0] = VW_BSPLINE0 + (order[0] - '0');
    warn_if_ignored(term, 1);
    return VW_OK;
}

/* Taps beyond the image find 0, whatever the fill value, and the weights are left as they are. */
static void set_sinc(vw_resample_options *options)
{
    options->kernel_radius = 3;
    options->unnormalized = true;
    options->domain[0] = VW_DOMAIN_FACES;
    options->boundary[0] = VW_CONSTANT;
    options->has_constant = true;
    options->constant = 0;
}

static vw_status set_kernel(const ants_term *term, const vw_grid *input,
                            vw_resample_options *options, vw_error *err)
{
    value chosen;
    TRY(parse_choice(&option_table[OPT_ANTS_INTERP], term->name, &chosen, err));
    options->interp[0] = (vw_interp)chosen.whole;
    options->label_rule = VW_TIES_TO_SMALLEST;
    switch (options->interp[0]) {
    case VW_BSPLINE3: return set_spline(term, options, err);
    case VW_GAUSSIAN: return set_gaussian(term, input, options, err);
    case VW_LABEL_GAUSSIAN: return set_multi_label(term, input, options, err);
    case VW_LABEL:
        if (term->parameters[0] && strcasecmp(term->parameters[0], "Linear") == 0)
            return VW_OK;
        break;
    case VW_NEAREST:
    case VW_LINEAR: break;
    default: set_sinc(options);
    }
    warn_if_ignored(term, 0);
    return VW_OK;
}

vw_status ants_interpolator(const arguments *args, const vw_grid *input,
                            vw_resample_options *options, vw_error *err)
{
    const setting *given = arg_find(args, OPT_ANTS_INTERP);
    if (!given)
        return VW_OK;
    ants_term term;
    TRY(ants_term_parse(given, &term, err));
    return blame(setting_name(given), set_kernel(&term, input, options, err), err);
}
