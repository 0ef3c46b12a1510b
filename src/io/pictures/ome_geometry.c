/* Where and when the planes of an OME image lie: the steps of its Pixels element, and the positions
 * and times of its Plane elements. */
#include "io/pictures/ome.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A stage or a clock strays from even steps by less than this share of one. */
static const double jitter = 0.1;

static const char no_unit[] = "reference frame";

/* 0 if the attribute is absent. */
static vw_status read_step(const vw_xml_element *pixels, const char *name, double *step,
                           vw_error *err)
{
    VW_TRY(vw_ome_number(pixels, name, step, err));
    *step = isnan(*step) ? 0 : fabs(*step);
    return VW_OK;
}

/* `step` gets what the element states along x, y and z. */
static vw_status read_steps(const vw_xml_element *pixels, const vw_listener *listener,
                            vw_stack *stack, double step[3], vw_error *err)
{
    static const char *const names[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};
    double factor[3], interval;
    VW_TRY(read_step(pixels, "TimeIncrement", &interval, err));
    vw_stack_set_time_step(stack, interval, vw_xml_attribute(pixels, "TimeIncrementUnit", "s"),
                           listener);
    for (int a = 0; a < 3; a++)
        VW_TRY(read_step(pixels, names[a], &step[a], err));
    if (step[VW_X] == 0 && step[VW_Y] == 0 && step[VW_Z] == 0)
        return VW_OK;
    const char *const units[] = {vw_xml_attribute(pixels, "PhysicalSizeXUnit", "um"),
                                 vw_xml_attribute(pixels, "PhysicalSizeYUnit", "um"),
                                 vw_xml_attribute(pixels, "PhysicalSizeZUnit", "um")};
    vw_stack_set_units(stack, units, listener, factor);
    for (int a = 0; a < 3; a++)
        stack->spacing[a] = step[a] == 0 ? 1 : step[a] * factor[a];
    return VW_OK;
}

/* What the Plane elements state, in the stack's unit and in seconds. The rest is NaN. */
typedef struct plane_records {
    double unit_mm;   /* the stack's, or 0 if its pixels have no stated size */
    bool is_relative; /* their size is in the unit "reference frame", as positions may be too */
    double origin[3]; /* of the first plane */
    double *depths;   /* of the slices of the first frame, also if they have no unit */
    double *times;    /* of the first slice of each frame */
} plane_records;

static vw_status read_plane(const vw_xml_element *plane, int64_t z, int64_t t,
                            plane_records *records, vw_error *err)
{
    static const char *const names[][2] = {{"PositionX", "PositionXUnit"},
                                           {"PositionY", "PositionYUnit"},
                                           {"PositionZ", "PositionZUnit"}};
    if (z == 0) {
        VW_TRY(vw_ome_number(plane, "DeltaT", &records->times[t], err));
        const double seconds = vw_unit_in_seconds(vw_xml_attribute(plane, "DeltaTUnit", "s"));
        records->times[t] *= seconds ? seconds : NAN;
    }
    for (int a = 0; a < 3 && t == 0; a++) {
        double position;
        VW_TRY(vw_ome_number(plane, names[a][0], &position, err));
        const char *unit = vw_xml_attribute(plane, names[a][1], no_unit);
        const double mm = vw_unit_in_mm(unit);
        const bool is_length = mm != 0 && records->unit_mm != 0;
        position *= is_length ? mm / records->unit_mm : 1;
        if (z == 0 && (is_length || (records->is_relative && strcmp(unit, no_unit) == 0)))
            records->origin[a] = position;
        if (a == VW_Z)
            records->depths[z] = position;
    }
    return VW_OK;
}

static vw_status read_planes(const vw_xml_element *pixels, const int64_t *modulo,
                             const vw_stack *stack, plane_records *records, vw_error *err)
{
    VW_XML_EACH(plane, pixels, "Plane") {
        int64_t c, z, t;
        VW_TRY(vw_ome_integer(plane, "TheC", "0", 0, &c, err));
        VW_TRY(vw_ome_integer(plane, "TheZ", "0", 0, &z, err));
        VW_TRY(vw_ome_integer(plane, "TheT", "0", 0, &t, err));
        const bool is_first_channel = !c && !(z % modulo[VW_SLICES]) && !(t % modulo[VW_TIMES]);
        z /= modulo[VW_SLICES];
        t /= modulo[VW_TIMES];
        if (is_first_channel && z < stack->size[VW_SLICES] && t < stack->size[VW_TIMES])
            VW_TRY(read_plane(plane, z, t, records, err));
    }
    return VW_OK;
}

/* 0 unless all the values are there, and rise or fall throughout. */
static double mean_step(const double *values, int64_t count)
{
    const double step = count < 2 ? 0 : (values[count - 1] - values[0]) / (double)(count - 1);
    for (int64_t i = 1; i < count; i++)
        if (!((values[i] - values[i - 1]) * step > 0))
            return 0;
    return isfinite(step) ? step : 0;
}

static bool is_even(const double *values, int64_t count, double step)
{
    for (int64_t i = 1; i < count; i++)
        if (fabs(values[i] - values[0] - (double)i * step) > jitter * fabs(step))
            return false;
    return true;
}

/* A stated step outranks even positions, since it may be corrected for refraction. Positions
 * without a unit say nothing but that the slices are uneven. */
static void place_slices(const plane_records *records, bool states_step, vw_stack *stack)
{
    for (int a = 0; a < 3; a++)
        stack->origin[a] = isfinite(records->origin[a]) ? records->origin[a] : 0;
    const int64_t count = stack->size[VW_SLICES];
    const double *depths = records->depths, step = mean_step(depths, count);
    const bool has_unit = !isnan(records->origin[VW_Z]);
    if (step == 0)
        return;
    const bool is_uneven = !is_even(depths, count, step);
    if (is_uneven || (has_unit && !states_step))
        stack->spacing[VW_Z] = fabs(step);
    if (has_unit)
        stack->spacing[VW_Z] = copysign(stack->spacing[VW_Z], step);
    if (is_uneven && !stack->dialect)
        stack->dialect = "an OME-TIFF whose slices lie unevenly";
    for (int64_t z = 0; is_uneven && z < count; z++)
        vw_text_append(&stack->metadata.nodes[VW_Z], &(double){fabs(depths[z] - depths[0])},
                       sizeof(double));
}

/* Uneven frames have no step, unless one is stated. Their times are kept in a note. */
static void time_frames(const double *times, vw_stack *stack)
{
    const int64_t count = stack->size[VW_TIMES];
    const double step = mean_step(times, count);
    if (count > 1 && isfinite(times[0]))
        stack->time_origin = times[0];
    if (step <= 0)
        return;
    if (is_even(times, count, step)) {
        stack->time_step = stack->time_step != 0 ? stack->time_step : step;
        return;
    }
    vw_text list = {0};
    for (int64_t t = 0; t < count; t++)
        vw_text_number(&list, t ? " " : "", times[t]);
    vw_pairs_add_built(&stack->metadata.notes, "frame_times", &list);
}

vw_status vw_ome_read_geometry(const vw_xml_element *pixels, const int64_t modulo[VW_STACK_AXES],
                               const vw_listener *listener, vw_stack *stack, vw_error *err)
{
    double step[3];
    VW_TRY(read_steps(pixels, listener, stack, step, err));
    const int64_t slices = stack->size[VW_SLICES], count = slices + stack->size[VW_TIMES];
    double *values = calloc((size_t)count, sizeof *values);
    if (!values)
        return vw_fail_memory(err);
    for (int64_t i = 0; i < count; i++)
        values[i] = NAN;
    plane_records records = {step[VW_X] != 0 ? stack->unit_mm : 0,
                             strcmp(vw_xml_attribute(pixels, "PhysicalSizeXUnit", ""), no_unit) ==
                                 0,
                             {NAN, NAN, NAN},
                             values,
                             values + slices};
    const vw_status status = read_planes(pixels, modulo, stack, &records, err);
    if (status == VW_OK) {
        place_slices(&records, step[VW_Z] != 0, stack);
        time_frames(records.times, stack);
    }
    free(values);
    return status;
}
