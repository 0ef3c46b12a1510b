/* The reference for batches shares its weights, tables and stages with the devices. These tests
 * hold it to the functions on images, to finite differences and to dense matrices. */
#include "check/random.h"
#include "core/error.h"
#include "core/view.h"
#include "math/convert.h"
#include "plan/batch/stage.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 2, CHANNELS = 2, MOST_TENSORS = 64 };

static const vw_batch_run on_reference = {sizeof on_reference, .threads = 1, .reference = true};
static const vw_run_options images_on_reference = {sizeof images_on_reference, "reference",
                                                   .threads = 1};

static vw_random draws;
static char case_name[128];
static void *held[MOST_TENSORS];
static int held_count;

/* ---- Tensors without gaps -------------------------------------------------------------------- */

static double get(const vw_tensor *tensor, int64_t i)
{
    if (!tensor->data)
        abort();
    return vw_read_real(tensor->data, i, tensor->type);
}

static void set(const vw_tensor *tensor, int64_t i, double value)
{
    if (!tensor->data)
        abort();
    vw_write_bits(tensor->data, i, tensor->type, vw_encode(value, tensor->type, 0, 0));
}

/* It lasts until free_tensors. */
static vw_tensor noise(vw_type type, const int64_t size[5], double amplitude)
{
    vw_tensor tensor = vw_tensor_packed(NULL, type, size);
    assert_true(held_count < MOST_TENSORS);
    tensor.data = held[held_count++] = malloc((size_t)vw_tensor_count(&tensor) * sizeof(double));
    for (int64_t i = 0; i < vw_tensor_count(&tensor); i++)
        set(&tensor, i, vw_random_real(&draws, -amplitude, amplitude));
    return tensor;
}

static vw_tensor noise_like(const vw_tensor *like, double amplitude)
{
    return like->type ? noise(like->type, like->size, amplitude) : (vw_tensor){0};
}

static int free_tensors(void **state)
{
    (void)state;
    while (held_count)
        free(held[--held_count]);
    return 0;
}

/* a + factor * b */
static vw_tensor plus(const vw_tensor *a, double factor, const vw_tensor *b)
{
    const vw_tensor sum = noise_like(a, 0);
    for (int64_t i = 0; i < vw_tensor_count(&sum); i++)
        set(&sum, i, get(a, i) + factor * get(b, i));
    return sum;
}

static double dot(const vw_tensor *a, const vw_tensor *b)
{
    double sum = 0;
    for (int64_t i = 0; i < vw_tensor_count(a); i++)
        sum += get(a, i) * get(b, i);
    return sum;
}

static void assert_near(double found, double expected, double allowed)
{
    if (!(fabs(found - expected) <= allowed))
        fail_msg("%s: %.17g is not %.17g", case_name, found, expected);
}

static void assert_all_near(const vw_tensor *found, const vw_tensor *expected, double allowed)
{
    for (int64_t i = 0; i < vw_tensor_count(found); i++)
        assert_near(get(found, i), get(expected, i), allowed);
}

static vw_image item_of(const vw_tensor *tensor, int ndim, int item)
{
    vw_image image = {{vw_grid_of_size(ndim, tensor->size), tensor->type,
                       .components = tensor->size[VW_COMPONENT]},
                      {.data = tensor->data, .offset = item * tensor->stride[VW_FRAME]}};
    memcpy(image.buffer.stride, tensor->stride, sizeof tensor->stride);
    return image;
}

/* ---- Cases ----------------------------------------------------------------------------------- */

typedef struct scene {
    int ndim;
    vw_resample_options options;
    vw_tensor image, values;
} scene;

static vw_tensor small_tensor(int ndim)
{
    static const int longest[] = {0, 70, 9, 5};
    int64_t size[5] = {1, 1, 1, ITEMS, CHANNELS};
    for (int a = 0; a < ndim; a++)
        size[a] = vw_random_int(&draws, 1, vw_random_one_in(&draws, 3) ? 4 : longest[ndim]);
    return noise(VW_FLOAT64, size, 1);
}

static scene make_scene(int ndim, vw_interp interp, vw_boundary boundary)
{
    scene s = {ndim, .options = {sizeof s.options, .interp = {interp}, .boundary = {boundary},
                                 .fill = vw_random_int(&draws, 0, 1),
                                 .no_prefilter = vw_random_one_in(&draws, 4)}};
    if (vw_random_one_in(&draws, 2)) {
        s.options.kernel_radius = 2;
        s.options.kernel_sigma[VW_X] = 0.55;
        s.options.kernel_alpha = 3;
        s.options.kernel_a = -0.5;
    }
    /* In a volume, the padding of a prefilter has a thousand times the voxels. */
    s.options.no_prefilter |= ndim == 3 && (boundary == VW_CLAMP || boundary == VW_CONSTANT);
    s.image = small_tensor(ndim);
    s.values = small_tensor(ndim);
    for (int64_t i = 0; vw_interp_traits(interp) & VW_INTERP_VOTES && i < vw_tensor_count(&s.image);
         i++)
        set(&s.image, i, vw_random_int(&draws, 0, 3));
    return s;
}

/* Every interpolator and boundary, in 1 to 3 axes. Votes come only if they are asked for. */
static void for_each_scene(void (*test)(scene *), bool with_votes, int rounds)
{
    for (int round = 0; round < rounds; round++)
        for (int interp = 1; vw_enum_name(VW_ENUM_INTERP, interp); interp++)
            for (int boundary = VW_FILL; boundary <= VW_CONSTANT; boundary++) {
                if (vw_interp_traits(interp) & VW_INTERP_VOTES && !with_votes)
                    continue;
                const int ndim = 1 + (round + interp + boundary) % 3;
                snprintf(case_name, sizeof case_name, "%s/%s in %d axes, round %d",
                         vw_enum_name(VW_ENUM_INTERP, interp),
                         vw_enum_name(VW_ENUM_BOUNDARY, boundary), ndim, round);
                draws = vw_random_start(round, 16 * interp + boundary);
                scene s = make_scene(ndim, interp, boundary);
                test(&s);
                free_tensors(NULL);
            }
}

static vw_tensor field_for(const scene *s, const vw_tensor *like, vw_type type, double amplitude)
{
    const int64_t *size = like->size;
    return noise(type, (int64_t[]){size[VW_X], size[VW_Y], size[VW_Z], ITEMS, s->ndim}, amplitude);
}

/* A matrix and displacements for each item, which take some voxels outside the image. */
static vw_mapping make_mapping(const scene *s, vw_type type)
{
    const int ndim = s->ndim;
    const vw_mapping mapping = {
        sizeof mapping, ndim, .matrix = noise(type, (int64_t[]){ndim + 1, ndim, 1, ITEMS, 1}, 0.3),
        .field = field_for(s, &s->values, type, 2)};
    for (int row = 0; row < ITEMS * ndim; row++) {
        const int a = row % ndim, diagonal = row * (ndim + 1) + a;
        set(&mapping.matrix, diagonal,
            get(&mapping.matrix, diagonal) + (double)s->image.size[a] / (double)s->values.size[a]);
    }
    return mapping;
}

/* M (o + field(o), 1) for each voxel o, from a field of the values' size. */
static vw_tensor positions_of(const scene *s, const vw_tensor *matrix, const vw_tensor *field)
{
    const vw_tensor positions = field_for(s, &s->values, VW_FLOAT64, 0);
    const int64_t voxels = vw_voxels_of_item(field), ndim = s->ndim;
    for (int64_t i = 0; i < vw_tensor_count(field); i++) {
        const int64_t voxel = i % voxels, row = i / voxels, item = row / ndim;
        double sum = get(matrix, row * (ndim + 1) + ndim);
        for (int64_t c = 0, rest = voxel; c < ndim; rest /= field->size[c++])
            sum +=
                get(matrix, row * (ndim + 1) + c) *
                ((double)(rest % field->size[c]) + get(field, (item * ndim + c) * voxels + voxel));
        set(&positions, i, sum);
    }
    return positions;
}

static vw_tensor sample(const scene *s, const vw_tensor *image, const vw_tensor *points,
                        const vw_resample_options *options)
{
    vw_tensor like = *points;
    like.size[VW_COMPONENT] = image->size[VW_COMPONENT] * (1 + options->gradient * s->ndim);
    const vw_tensor values = noise_like(&like, 0);
    for (int item = 0; item < ITEMS; item++) {
        const vw_image from = item_of(image, s->ndim, item), at = item_of(points, s->ndim, item),
                       to = item_of(&values, s->ndim, item);
        assert_ok(vw_sample(&from, &at, &to, options, &images_on_reference, &error));
    }
    return values;
}

static vw_tensor warp(const scene *s, const vw_mapping *mapping, const vw_batch_run *run)
{
    const vw_tensor values = noise_like(&s->values, 1);
    assert_ok(vw_warp_batch(&s->image, mapping, &values, &s->options, run, &error));
    return values;
}

static vw_tensor splat(const scene *s, const vw_mapping *mapping, const vw_batch_run *run)
{
    const vw_tensor image = noise_like(&s->image, 1);
    assert_ok(vw_splat_batch(&s->values, mapping, &image, &s->options, run, &error));
    return image;
}

static vw_tensor by_field(const scene *s, const vw_mapping *mapping, const vw_batch_run *run)
{
    const vw_tensor gradient = noise_like(&mapping->field, 1);
    assert_ok(vw_mapping_gradient(&s->image, mapping, &s->values, NULL, &gradient, &s->options, run,
                                  &error));
    return gradient;
}

static vw_tensor by_matrix(const scene *s, const vw_mapping *mapping, const vw_batch_run *run)
{
    const vw_tensor gradient = noise_like(&mapping->matrix, 1);
    if (gradient.type)
        assert_ok(vw_mapping_gradient(&s->image, mapping, &s->values, &gradient, NULL, &s->options,
                                      run, &error));
    return gradient;
}

static vw_tensor (*const results_of_mapping[])(const scene *, const vw_mapping *,
                                               const vw_batch_run *) = {warp, splat, by_field,
                                                                        by_matrix};

static vw_tensor resize(const scene *s, const vw_scaling *scaling, const vw_batch_run *run)
{
    const vw_tensor output = noise_like(&s->values, 1);
    assert_ok(vw_resize_batch(&s->image, scaling, &output, &s->options, run, &error));
    return output;
}

static vw_tensor by_input(const scene *s, const vw_scaling *scaling, const vw_batch_run *run)
{
    const vw_tensor gradient = noise_like(&s->image, 1);
    assert_ok(vw_resize_gradient(&s->values, scaling, &gradient, &s->options, run, &error));
    return gradient;
}

/* ---- Against the functions on images --------------------------------------------------------- */

static void warp_by_mapping(scene *s)
{
    const vw_mapping mapping = make_mapping(s, VW_FLOAT64);
    const vw_tensor positions = positions_of(s, &mapping.matrix, &mapping.field);
    const vw_tensor found = warp(s, &mapping, &on_reference);
    const vw_tensor expected = sample(s, &s->image, &positions, &s->options);
    assert_all_near(&found, &expected, 1e-11);
}

static void warp_by_index_matrix(scene *s)
{
    s->options.index_matrix = make_mapping(s, VW_FLOAT64).matrix.data;
    const vw_tensor found =
        warp(s, &(vw_mapping){sizeof(vw_mapping), .ndim = s->ndim}, &on_reference);
    /* On a grid, the area is that of an output voxel. */
    s->options.interp[0] = s->options.interp[0] == VW_AREA ? VW_LINEAR : s->options.interp[0];
    for (int item = 0; item < ITEMS; item++) {
        const vw_image from = item_of(&s->image, s->ndim, item),
                       to = item_of(&s->values, s->ndim, item);
        assert_ok(vw_resample(&from, &to, &s->options, &images_on_reference, &error));
    }
    assert_all_near(&found, &s->values, 1e-11);
}

/* Points on quarter indices meet every tie and kink. */
static vw_mapping points_on_ties(const scene *s)
{
    const vw_mapping mapping = {sizeof mapping, s->ndim, VW_POINTS_FIELD,
                                .field = field_for(s, &s->values, VW_FLOAT64, 0)};
    for (int64_t i = 0; i < vw_tensor_count(&mapping.field); i++) {
        const int length = (int)s->image.size[i / vw_voxels_of_item(&mapping.field) % s->ndim];
        set(&mapping.field, i, vw_random_int(&draws, -6, 4 * length + 2) / 4.0);
    }
    return mapping;
}

static void warp_on_ties(scene *s)
{
    const vw_mapping mapping = points_on_ties(s);
    if (vw_interp_traits(s->options.interp[0]) & VW_INTERP_VOTES)
        s->options.label_rule = vw_random_int(
            &draws, s->options.interp[0] == VW_LABEL ? VW_HALF_OR_ZERO : VW_TIES_TO_NEAREST,
            VW_TIES_TO_SMALLEST);
    const vw_tensor found = warp(s, &mapping, &on_reference);
    const vw_tensor expected = sample(s, &s->image, &mapping.field, &s->options);
    assert_all_near(&found, &expected, 1e-11);
}

static void warp_by_grid(scene *s)
{
    const bool to_faces = vw_random_one_in(&draws, 2);
    const vw_mapping mapping = {sizeof mapping, s->ndim,
                                to_faces ? VW_GRID_TO_FACES : VW_GRID_TO_CENTERS,
                                .field = field_for(s, &s->values, VW_FLOAT64, 1)};
    const vw_tensor positions = noise_like(&mapping.field, 0);
    for (int64_t i = 0; i < vw_tensor_count(&positions); i++) {
        const double last = (double)s->image.size[i / vw_voxels_of_item(&positions) % s->ndim] - 1;
        set(&positions, i, (last + get(&mapping.field, i) * (last + to_faces)) / 2);
    }
    /* PyTorch's reflection is about the grid's own ends. */
    if (s->options.boundary[0] == VW_MIRROR || s->options.boundary[0] == VW_REFLECT)
        s->options.boundary[0] = to_faces ? VW_REFLECT : VW_MIRROR;
    const vw_tensor found = warp(s, &mapping, &on_reference);
    const vw_tensor expected = sample(s, &s->image, &positions, &s->options);
    assert_all_near(&found, &expected, 1e-11);
}

static void coarsen(const scene *s, vw_mapping *mapping)
{
    const vw_tensor like = small_tensor(s->ndim);
    mapping->field = field_for(s, &like, VW_FLOAT64, 2);
    mapping->field_interp = vw_random_one_in(&draws, 2) ? VW_BSPLINE3 : VW_LINEAR;
}

static void warp_by_coarse_field(scene *s)
{
    vw_mapping mapping = make_mapping(s, VW_FLOAT64);
    const vw_tensor places = noise_like(&mapping.field, 0);
    coarsen(s, &mapping);
    const int64_t voxels = vw_voxels_of_item(&places), *size = places.size;
    for (int64_t i = 0; i < vw_tensor_count(&places); i++) {
        const int64_t a = i / voxels % s->ndim;
        const int64_t index = i / (places.stride[a] / places.stride[VW_X]) % size[a];
        set(&places, i,
            (double)(index * (mapping.field.size[a] - 1)) / (double)vw_max(size[a] - 1, 1));
    }
    const vw_resample_options smoothly = {sizeof smoothly, .interp = {mapping.field_interp},
                                          .boundary = {VW_MIRROR}, .no_prefilter = true};
    const vw_tensor field = sample(s, &mapping.field, &places, &smoothly);
    const vw_tensor positions = positions_of(s, &mapping.matrix, &field);
    const vw_tensor found = warp(s, &mapping, &on_reference);
    const vw_tensor expected = sample(s, &s->image, &positions, &s->options);
    assert_all_near(&found, &expected, 1e-11);
}

static void warps_equal_samples(void **state)
{
    (void)state;
    for_each_scene(warp_by_mapping, true, 3);
    for_each_scene(warp_by_index_matrix, true, 3);
    for_each_scene(warp_on_ties, true, 3);
    for_each_scene(warp_by_grid, true, 3);
    for_each_scene(warp_by_coarse_field, true, 3);
}

static void differentiate_on_ties(scene *s)
{
    const vw_mapping mapping = points_on_ties(s);
    const vw_tensor found = by_field(s, &mapping, &on_reference);
    s->options.gradient = true;
    const vw_tensor sampled = sample(s, &s->image, &mapping.field, &s->options);
    const int64_t voxels = vw_voxels_of_item(&found), ndim = s->ndim;
    for (int64_t i = 0; i < vw_tensor_count(&found); i++) {
        const int64_t voxel = i % voxels, a = i / voxels % ndim, item = i / voxels / ndim;
        double sum = 0;
        for (int64_t c = 0; c < CHANNELS; c++)
            sum +=
                get(&s->values, (item * CHANNELS + c) * voxels + voxel) *
                get(&sampled, ((item * (1 + ndim) + 1) * CHANNELS + c * ndim + a) * voxels + voxel);
        assert_near(get(&found, i), sum, 1e-10);
    }
}

static void gradients_equal_those_of_samples(void **state)
{
    (void)state;
    for_each_scene(differentiate_on_ties, false, 3);
}

static void resize_on_derived_grid(scene *s)
{
    const vw_scaling scaling = {sizeof scaling, s->ndim,
                                .align = vw_random_int(&draws, VW_ALIGN_FACES, VW_ALIGN_ORIGIN)};
    s->options.antialias = vw_random_one_in(&draws, 2);
    const vw_tensor found = resize(s, &scaling, &on_reference);
    vw_grid_options wanted = {sizeof wanted, .align = scaling.align};
    memcpy(wanted.size, s->values.size, (size_t)s->ndim * sizeof *wanted.size);
    for (int item = 0; item < ITEMS; item++) {
        const vw_image from = item_of(&s->image, s->ndim, item);
        vw_image to = item_of(&s->values, s->ndim, item);
        assert_ok(vw_grid_derive(&from.info.grid, &wanted, &to.info.grid, &error));
        assert_ok(vw_resample(&from, &to, &s->options, &images_on_reference, &error));
    }
    assert_all_near(&found, &s->values, 1e-11);
}

static void resizing_equals_resampling(void **state)
{
    (void)state;
    for_each_scene(resize_on_derived_grid, false, 12);
}

/* A float holds an index of 6000 to only 5e-4. */
static void far_positions_keep_the_bound_in_floats(void **state)
{
    (void)state;
    static const vw_interp interps[] = {VW_LINEAR, VW_CUBIC, VW_LANCZOS};
    for (int i = 0; i < VW_COUNT(interps); i++) {
        snprintf(case_name, sizeof case_name, "%s", vw_enum_name(VW_ENUM_INTERP, interps[i]));
        const scene s = {2,
                         {sizeof s.options, .interp = {interps[i]}, .boundary = {VW_WRAP}},
                         noise(VW_FLOAT32, (int64_t[]){6000, 7, 1, ITEMS, 1}, 1),
                         noise(VW_FLOAT32, (int64_t[]){5000, 3, 1, ITEMS, 1}, 1)};
        vw_mapping mapping = make_mapping(&s, VW_FLOAT32);
        mapping.field = noise_like(&mapping.field, 500);
        const vw_tensor positions = positions_of(&s, &mapping.matrix, &mapping.field);
        const vw_tensor found = warp(&s, &mapping, NULL);
        const vw_tensor expected = sample(&s, &s.image, &positions, &s.options);
        assert_all_near(&found, &expected, 1e-5);
    }
}

/* ---- Against finite differences -------------------------------------------------------------- */

static vw_mapping any_mapping(const scene *s)
{
    vw_mapping mapping = make_mapping(s, VW_FLOAT64);
    if (vw_random_one_in(&draws, 2))
        coarsen(s, &mapping);
    else
        mapping.field_kind = vw_random_int(&draws, VW_DISPLACEMENTS_FIELD, VW_GRID_TO_CENTERS);
    if (mapping.field_kind >= VW_GRID_TO_FACES || vw_random_one_in(&draws, 4))
        mapping.matrix = (vw_tensor){0};
    return mapping;
}

/* The step is too short for any position here to meet a kink, and rounding then costs 1e-7. */
static void differentiate_by_steps(scene *s)
{
    const double step = 1e-8, allowed = 1e-5;
    const vw_mapping mapping = any_mapping(s);
    vw_mapping changing = mapping, ends[2] = {mapping, mapping};
    changing.matrix_tangent = noise_like(&mapping.matrix, 1);
    changing.field_tangent = noise_like(&mapping.field, 1);
    for (int i = 0; i < 2; i++) {
        ends[i].matrix = plus(&mapping.matrix, i ? step : -step, &changing.matrix_tangent);
        ends[i].field = plus(&mapping.field, i ? step : -step, &changing.field_tangent);
    }
    for (int f = 0; f < VW_COUNT(results_of_mapping); f++) {
        const vw_tensor found = results_of_mapping[f](s, &changing, &on_reference),
                        before = results_of_mapping[f](s, &ends[0], &on_reference),
                        after = results_of_mapping[f](s, &ends[1], &on_reference);
        const double size = sqrt(dot(&found, &found) + dot(&after, &after)) + 1;
        for (int64_t i = 0; i < vw_tensor_count(&found); i++)
            assert_near(get(&found, i), (get(&after, i) - get(&before, i)) / (2 * step),
                        allowed * size);
    }
    /* The tangent of the values has just been held to them, and now holds the gradients. */
    const vw_tensor change = warp(s, &changing, &on_reference),
                    of_field = by_field(s, &mapping, &on_reference),
                    of_matrix = by_matrix(s, &mapping, &on_reference);
    assert_near(dot(&of_field, &changing.field_tangent) + dot(&of_matrix, &changing.matrix_tangent),
                dot(&change, &s->values), 1e-10);
}

static void derivatives_equal_finite_differences(void **state)
{
    (void)state;
    for_each_scene(differentiate_by_steps, false, 3);
}

/* ---- Against dense matrices ------------------------------------------------------------------ */

/* Gives the image one channel for each of its voxels, so that one call makes the whole matrix. */
static scene with_unit_images(const scene *s)
{
    scene units = *s;
    const int64_t voxels = vw_voxels_of_item(&s->image);
    units.options.fill = 0;
    units.image.size[VW_COMPONENT] = units.values.size[VW_COMPONENT] = voxels;
    units.image = noise_like(&units.image, 0);
    for (int64_t layer = 0; layer < ITEMS * voxels; layer++)
        set(&units.image, layer * voxels + layer % voxels, 1);
    return units;
}

static void assert_is_transposed(const vw_tensor *found, const vw_tensor *matrix,
                                 const vw_tensor *values)
{
    const int64_t columns = vw_voxels_of_item(found), rows = vw_voxels_of_item(values);
    for (int64_t i = 0; i < vw_tensor_count(found); i++) {
        const int64_t layer = i / columns, column = layer / CHANNELS * columns + i % columns;
        double sum = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += get(matrix, column * rows + row) * get(values, layer * rows + row);
        assert_near(get(found, i), sum, 1e-11);
    }
}

static void transpose_warp(scene *s)
{
    const vw_mapping mapping = any_mapping(s);
    const scene units = with_unit_images(s);
    const vw_tensor matrix = warp(&units, &mapping, &on_reference);
    const vw_tensor found = splat(s, &mapping, &on_reference);
    assert_is_transposed(&found, &matrix, &s->values);
}

static void transpose_resizing(scene *s)
{
    const vw_interp interp = s->options.interp[0];
    vw_scaling scaling = {sizeof scaling, s->ndim,
                          .align = vw_random_int(&draws, VW_ALIGN_FACES, VW_ALIGN_ORIGIN)};
    scaling.as_pytorch = (interp == VW_NEAREST || interp == VW_LINEAR || interp == VW_KEYS ||
                          interp == VW_AREA || interp == VW_LANCZOS) &&
                         vw_random_one_in(&draws, 2);
    s->options.antialias = vw_random_one_in(&draws, 2);
    const scene units = with_unit_images(s);
    const vw_tensor matrix = resize(&units, &scaling, &on_reference);
    const vw_tensor found = by_input(s, &scaling, &on_reference);
    assert_is_transposed(&found, &matrix, &s->values);
}

/* On a short axis, the boundary folds taps from both ends onto one voxel. */
static void transpose_short_resizings(scene *s)
{
    static const int lengths[] = {1, 2, 3, 5, 12, 20};
    s->ndim = 1;
    for (int from = 1; from <= 6; from++)
        for (int i = 0; i < VW_COUNT(lengths); i++) {
            s->image = noise(VW_FLOAT64, (int64_t[]){from, 1, 1, ITEMS, CHANNELS}, 1);
            s->values = noise(VW_FLOAT64, (int64_t[]){lengths[i], 1, 1, ITEMS, CHANNELS}, 1);
            transpose_resizing(s);
            free_tensors(NULL);
        }
}

static void transposes_equal_those_of_dense_matrices(void **state)
{
    (void)state;
    for_each_scene(transpose_warp, false, 3);
    for_each_scene(transpose_resizing, false, 6);
    for_each_scene(transpose_short_resizings, false, 4);
}

/* ---- Threads and refusals -------------------------------------------------------------------- */

static void threads_change_no_bit(void **state)
{
    (void)state;
    static const vw_interp interps[] = {VW_LINEAR, VW_CUBIC, VW_KEYS};
    static const vw_boundary boundaries[] = {VW_CONSTANT, VW_MIRROR, VW_WRAP};
    for (int i = 0; i < VW_COUNT(interps); i++) {
        snprintf(case_name, sizeof case_name, "%s", vw_enum_name(VW_ENUM_INTERP, interps[i]));
        const scene s = {3,
                         {sizeof s.options, .interp = {interps[i]}, .boundary = {boundaries[i]}},
                         noise(VW_FLOAT32, (int64_t[]){33, 30, 41, ITEMS, CHANNELS}, 1),
                         noise(VW_FLOAT32, (int64_t[]){37, 25, 44, ITEMS, CHANNELS}, 1)};
        const vw_mapping mapping = make_mapping(&s, VW_FLOAT32);
        const vw_scaling scaling = {sizeof scaling, .ndim = 3};
        const vw_batch_run alone = {sizeof alone, .threads = 1}, many = {sizeof many, .threads = 7};
        for (int f = 0; f < VW_COUNT(results_of_mapping); f++) {
            const vw_tensor found = results_of_mapping[f](&s, &mapping, &many),
                            expected = results_of_mapping[f](&s, &mapping, &alone);
            assert_all_near(&found, &expected, 0);
        }
        const vw_tensor found[] = {resize(&s, &scaling, &many), by_input(&s, &scaling, &many)},
                        expected[] = {resize(&s, &scaling, &alone), by_input(&s, &scaling, &alone)};
        for (int f = 0; f < 2; f++)
            assert_all_near(&found[f], &expected[f], 0);
        free_tensors(NULL);
    }
}

/* The arguments of any of the functions. */
typedef struct call {
    vw_tensor image, values, by_matrix, by_field;
    vw_mapping mapping;
    vw_scaling scaling;
    vw_resample_options options;
    vw_batch_run run;
} call;

static vw_status warping(const call *c)
{
    return vw_warp_batch(&c->image, &c->mapping, &c->values, &c->options, &c->run, &error);
}

static vw_status splatting(const call *c)
{
    return vw_splat_batch(&c->values, &c->mapping, &c->image, &c->options, &c->run, &error);
}

static vw_status differentiating(const call *c)
{
    return vw_mapping_gradient(&c->image, &c->mapping, &c->values, &c->by_matrix, &c->by_field,
                               &c->options, &c->run, &error);
}

static vw_status resizing(const call *c)
{
    return vw_resize_batch(&c->image, &c->scaling, &c->values, &c->options, &c->run, &error);
}

static vw_status transposing(const call *c)
{
    return vw_resize_gradient(&c->values, &c->scaling, &c->image, &c->options, &c->run, &error);
}

/* `change` spoils `c`, a copy of a valid call. */
#define assert_refuses(function, change, words)         \
    do {                                                \
        call c = valid;                                 \
        change;                                         \
        assert_refused(function(&c), VW_EINVAL, words); \
    } while (0)

static call valid_call(void)
{
    const scene s = {2, .image = noise(VW_FLOAT32, (int64_t[]){6, 5, 1, ITEMS, CHANNELS}, 1),
                     .values = noise(VW_FLOAT32, (int64_t[]){4, 7, 1, ITEMS, CHANNELS}, 1)};
    call valid = {s.image,
                  s.values,
                  .mapping = make_mapping(&s, VW_FLOAT32),
                  .scaling = {sizeof valid.scaling, .ndim = 2},
                  .options = {sizeof valid.options, .interp = {VW_CUBIC}},
                  .run = {.struct_size = sizeof valid.run}};
    valid.by_matrix = noise_like(&valid.mapping.matrix, 0);
    valid.by_field = noise_like(&valid.mapping.field, 0);
    return valid;
}

static void *give_context(void *context, int64_t bytes)
{
    assert_true(bytes > 0);
    return context;
}

static void every_function_refuses_bad_tensors_and_runs(void **state)
{
    (void)state;
    vw_status (*const functions[])(const call *) = {warping, splatting, differentiating, resizing,
                                                    transposing};
    const call valid = valid_call();
    _Alignas(16) static char scratch[1 << 16];
    for (int i = 0; i < VW_COUNT(functions); i++) {
        vw_status (*const any)(const call *) = functions[i];
        assert_ok(any(&valid));
        assert_refuses(any, c.image.type = 0, "no type");
        assert_refuses(any, c.values.data = NULL, "are NULL");
        assert_refuses(any, c.image.size[VW_X] = -1, "has the length -1");
        assert_refuses(any, c.image.size[VW_X] = VW_MAX_TENSOR_LENGTH + 1, "the limit is");
        assert_refuses(any, c.values.size[VW_Z] = 2, "the limit is 1");
        assert_refuses(any, c.image.size[VW_Y] = 0, "empty spatial axis");
        assert_refuses(any, c.image.stride[VW_Y] = INT64_MIN, "beyond any memory");
        assert_refuses(any, c.values.stride[VW_X] = 6, "multiples of 4 bytes");
        assert_refuses(any, c.values.size[VW_COMPONENT] = 1, "2 items of 2 channels");
        assert_refuses(any, c.mapping.ndim = c.scaling.ndim = 4, "1 to 3 spatial axes");
        assert_refuses(any, c.options.clip = true, "take no `clip`");
        assert_refuses(any, c.options.interp[0] = 99, "not a vw_interp");
        assert_refuses(any, c.run.threads = -1, "threads");
        assert_refuses(any, (c.run.reference = true, c.run.memory = VW_MEMORY_CUDA), "on the host");
        call given = valid;
        given.run.get_scratch = give_context;
        assert_refused(any(&given), VW_ENOMEM, "bytes of scratch");
        given.run.scratch_context = scratch + 4;
        assert_refused(any(&given), VW_EINVAL, "aligned");
    }
    assert_refused(vw_warp_batch(NULL, &valid.mapping, &valid.values, NULL, NULL, &error),
                   VW_EINVAL, "NULL");
    assert_refused(vw_warp_batch(&valid.image, NULL, &valid.values, NULL, NULL, &error), VW_EINVAL,
                   "spatial axes");
    assert_refused(vw_resize_batch(&valid.image, &valid.scaling, NULL, NULL, NULL, &error),
                   VW_EINVAL, "NULL");
}

static void bad_mappings_and_scalings_are_refused(void **state)
{
    (void)state;
    const call valid = valid_call();
    const double rows[] = {1, 0, 0, 0, 1, 0};
    assert_refuses(warping, c.mapping.matrix.size[VW_X] = 2, "it needs 2 of 3");
    assert_refuses(warping, c.mapping.matrix.size[VW_FRAME] = 3, "has 3 items");
    assert_refuses(warping, c.mapping.field.size[VW_COMPONENT] = 1, "one for each axis");
    assert_refuses(warping, c.mapping.field.size[VW_X] = 0, "empty axis");
    assert_refuses(warping, c.mapping.field.type = VW_INT32, "float type");
    assert_refuses(warping,
                   (c.mapping.field_kind = VW_POINTS_FIELD, c.mapping.field.size[VW_X] = 2),
                   "the values' size");
    assert_refuses(warping, c.mapping.field_kind = VW_GRID_TO_FACES, "takes no matrix");
    assert_refuses(warping, c.mapping.field_interp = VW_KEYS, "`field_interp`");
    assert_refuses(warping, c.options.index_matrix = rows, "not both");
    assert_refuses(warping, (c.mapping.field_tangent = c.by_field, c.mapping.field.type = 0),
                   "absent");
    assert_refuses(warping, c.options.antialias = true, "`antialias`");
    assert_refuses(warping, (c.options.interp[0] = VW_LANCZOS, c.options.kernel_radius = 17),
                   "at most 32");
    assert_refuses(splatting, c.options.interp[0] = VW_LABEL, "no transpose");
    assert_refuses(splatting, c.image.type = VW_INT32, "float type");
    assert_refuses(differentiating, c.mapping.matrix.type = 0, "absent");
    assert_refuses(differentiating, c.by_field.size[VW_X] = 2, "the field's size");
    assert_refuses(differentiating, c.by_matrix.size[VW_FRAME] = 1, "a frame for each item");
    assert_refuses(resizing, c.options.interp[0] = VW_LABEL, "no vote");
    assert_refuses(resizing, c.options.index_matrix = rows, "no index matrix");
    assert_refuses(resizing, c.scaling.factor[VW_X] = 2, "PyTorch's rules");
    assert_refuses(resizing, c.scaling.as_pytorch = true, "PyTorch's rules are for");
    assert_refuses(transposing, c.values.type = VW_INT32, "float type");
}

#define TEST(name) cmocka_unit_test_teardown(name, free_tensors)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(warps_equal_samples),
        TEST(gradients_equal_those_of_samples),
        TEST(resizing_equals_resampling),
        TEST(far_positions_keep_the_bound_in_floats),
        TEST(derivatives_equal_finite_differences),
        TEST(transposes_equal_those_of_dense_matrices),
        TEST(threads_change_no_bit),
        TEST(every_function_refuses_bad_tensors_and_runs),
        TEST(bad_mappings_and_scalings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
