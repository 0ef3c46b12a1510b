#include "io/points/markups.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_BYTES = 64 << 20 };

/* ---- The document ---------------------------------------------------------------------------- */

static const char *string_of(const json_t *object, const char *key, const char *otherwise)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : otherwise;
}

/* Whether the list is exactly `count` numbers. */
static bool read_numbers(const json_t *list, size_t count, double *numbers)
{
    bool fits = json_array_size(list) == count;
    for (size_t i = 0; fits && i < count; i++) {
        fits = json_is_number(json_array_get(list, i));
        numbers[i] = json_number_value(json_array_get(list, i));
    }
    return fits;
}

static vw_status parse(const vw_text *json, json_t **document, vw_error *err)
{
    if (json->length > MOST_BYTES)
        return vw_fail(err, VW_EFORMAT, "markups are read up to %d MiB; save them as a table",
                       MOST_BYTES >> 20);
    json_error_t error = {0};
    *document = json_loadb(json->bytes, json->length, JSON_REJECT_DUPLICATES, &error);
    if (*document)
        return VW_OK;
    if (!*error.text || json_error_code(&error) == json_error_out_of_memory)
        return vw_fail_memory(err);
    return vw_fail(err, VW_EFORMAT, "line %d: the JSON is damaged: %s", error.line, error.text);
}

static int append_piece(const char *piece, size_t length, void *json)
{
    vw_text_append(json, piece, length);
    return 0;
}

static vw_status print(const json_t *document, vw_text *json, vw_error *err)
{
    if (json_dump_callback(document, append_piece, json, JSON_INDENT(4)) != 0)
        return vw_fail_memory(err);
    vw_text_append(json, "\n", 1);
    return VW_OK;
}

/* What a markup's coordinates mean. */
typedef struct coordinate_system {
    bool is_ras;
    const char *unit;
    double unit_mm;
} coordinate_system;

static vw_status read_system(const json_t *markup, coordinate_system *system, vw_error *err)
{
    const json_t *stated = json_object_get(markup, "coordinateSystem");
    const char *space = string_of(markup, "coordinateSystem", stated ? "" : "LPS");
    if (!vw_name_is(space, "lps|ras"))
        return vw_fail(err, VW_EFORMAT, "the coordinate system '%.40s' is neither LPS nor RAS",
                       space);
    /* The unit is a name, or a coded term whose first entry is that name. */
    const json_t *unit = json_object_get(markup, "coordinateUnits");
    const char *name = json_string_value(json_is_array(unit) ? json_array_get(unit, 0) : unit);
    system->is_ras = vw_name_is(space, "ras");
    system->unit = name ? name : unit ? "" : "mm";
    system->unit_mm = vw_unit_in_mm(system->unit);
    if (system->unit_mm == 0)
        return vw_fail(err, VW_EFORMAT, "the coordinates' unit '%.40s' is no known length",
                       system->unit);
    return VW_OK;
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* Slicer saves an empty string for the position of a point that has not been placed. */
static bool is_placed(const json_t *point)
{
    return json_object_get(point, "position") &&
           strcmp(string_of(point, "positionStatus", "defined"), "defined") == 0;
}

static vw_status list_markup(const json_t *markup, size_t number, const coordinate_system *wanted,
                             vw_text *table, vw_error *err)
{
    coordinate_system own;
    VW_TRY(read_system(markup, &own, err));
    const json_t *points = json_object_get(markup, "controlPoints");
    if (!json_is_object(markup) || (points && !json_is_array(points)))
        return vw_fail(err, VW_EFORMAT, "markup %zu is no object with a list of controlPoints",
                       number);
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        double position[3] = {NAN, NAN, NAN};
        if (!json_is_object(point) ||
            (is_placed(point) && !read_numbers(json_object_get(point, "position"), 3, position)))
            return vw_fail(err, VW_EFORMAT,
                           "markup %zu, control point %zu: the position must be three numbers",
                           number, i + 1);
        vw_append_quoted(table, string_of(point, "label", ""));
        for (int a = 0; a < 3; a++)
            vw_text_number(table, ",",
                           position[a] * vw_space_sign(own.is_ras != wanted->is_ras, a) *
                               (own.unit_mm / wanted->unit_mm));
        vw_text_append(table, ",", 1);
        vw_append_quoted(table, string_of(point, "description", ""));
        vw_text_append(table, "\n", 1);
    }
    return VW_OK;
}

static vw_status list_document(const json_t *document, vw_text *table, vw_table *layout,
                               vw_error *err)
{
    static const char header[] = "label,x,y,z,description\n";
    const json_t *markups = json_object_get(document, "markups");
    if (!json_is_array(markups))
        return vw_fail(err, VW_EFORMAT, "this is JSON, but it has no list of 3D Slicer's markups");
    coordinate_system first;
    VW_TRY(read_system(json_array_get(markups, 0), &first, err));
    vw_text_append(table, header, strlen(header));
    for (size_t m = 0; m < json_array_size(markups); m++)
        VW_TRY(list_markup(json_array_get(markups, m), m + 1, &first, table, err));
    if (table->out_of_memory)
        return vw_fail_memory(err);
    if (table->length == strlen(header))
        return vw_fail(err, VW_EFORMAT, "the markups have no control points");
    *layout = (vw_table){.text = table->bytes,
                         .letters = layout->letters,
                         .header = table->bytes,
                         .body = table->bytes + strlen(header),
                         .header_delimiter = ',',
                         .delimiter = ',',
                         .cell_count = 5,
                         .column = {1, 2, 3},
                         .unit_mm = first.unit_mm,
                         .space = first.is_ras ? VW_SPACE_RAS : VW_SPACE_LPS};
    for (int a = 0; a < 3; a++)
        snprintf(layout->unit[a].text, sizeof layout->unit[a].text, "%s", first.unit);
    return VW_OK;
}

vw_status vw_markups_list(const vw_text *json, vw_text *table, vw_table *layout, vw_error *err)
{
    json_t *document;
    VW_TRY(parse(json, &document, err));
    const vw_status status = list_document(document, table, layout, err);
    json_decref(document);
    return status;
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* JSON has no NaN, so a point that leads nowhere is saved as one that has not been placed. */
static vw_status set_position(json_t *point, const double position[3], vw_error *err)
{
    const bool is_finite = isfinite(position[0]) && isfinite(position[1]) && isfinite(position[2]);
    json_t *numbers = is_finite /* adding 0 turns -0 into 0 */
                          ? json_pack("[fff]", position[0] + 0, position[1] + 0, position[2] + 0)
                          : json_string("");
    if (json_object_set_new(point, "position", numbers) != 0 ||
        (!is_finite && json_object_set_new(point, "positionStatus", json_string("undefined")) != 0))
        return vw_fail_memory(err);
    return VW_OK;
}

/* Slicer gives each point the axes of RAS until something orients it. */
static bool is_oriented(const json_t *point, bool is_ras)
{
    double matrix[9];
    bool differs = false;
    if (read_numbers(json_object_get(point, "orientation"), 9, matrix))
        for (int i = 0; i < 9; i++)
            differs |= matrix[i] != (i % 4 == 0 ? vw_space_sign(!is_ras, i / 4) : 0);
    return differs;
}

/* Slicer measures these again when it loads the file. Others are the user's own. */
static void forget_measurements(const json_t *markup)
{
    const json_t *measurements = json_object_get(markup, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        json_t *measurement = json_array_get(measurements, i);
        if (!vw_name_is(string_of(measurement, "name", ""),
                        "length|angle|area|curvaturemean|curvaturemax|torsionmean|torsionmax"))
            continue;
        json_object_del(measurement, "value");
        json_object_del(measurement, "controlPointValues");
    }
}

/* `*place` steps through the coordinates of `moved`. */
static vw_status move_markup(const json_t *markup, const vw_points *moved, const double **place,
                             int64_t *orientations, vw_error *err)
{
    const char *type = string_of(markup, "type", "");
    if (vw_name_is(type, "plane|roi"))
        return vw_fail(err, VW_EFORMAT,
                       "a markup of the type %.8s has axes and a size that do not follow its "
                       "control points; write those as .fcsv or .csv",
                       type);
    coordinate_system own;
    VW_TRY(read_system(markup, &own, err));
    const int ndim = (int)moved->coordinates.info.components;
    const json_t *points = json_object_get(markup, "controlPoints");
    for (size_t i = 0; i < json_array_size(points); i++, *place += ndim) {
        json_t *point = json_array_get(points, i);
        double position[3];
        if (!is_placed(point) || !read_numbers(json_object_get(point, "position"), 3, position))
            continue;
        for (int a = 0; a < ndim; a++)
            position[a] =
                (*place)[a] * vw_space_sign(own.is_ras, a) * (moved->layout.unit_mm / own.unit_mm);
        VW_TRY(set_position(point, position, err));
        *orientations += is_oriented(point, own.is_ras);
        json_object_del(point, "orientation");
    }
    forget_measurements(markup);
    return VW_OK;
}

vw_status vw_markups_print_moved(const vw_points *moved, vw_text *json, int64_t *orientations,
                                 vw_error *err)
{
    json_t *document;
    VW_TRY(parse(&moved->markups, &document, err));
    const json_t *markups = json_object_get(document, "markups");
    const double *place = moved->coordinates.buffer.data;
    vw_status status = VW_OK;
    for (size_t m = 0; m < json_array_size(markups) && status == VW_OK; m++)
        status = move_markup(json_array_get(markups, m), moved, &place, orientations, err);
    if (status == VW_OK)
        status = print(document, json, err);
    json_decref(document);
    return status;
}

static vw_status add_point(json_t *points, const vw_fiducial *fiducial, vw_error *err)
{
    json_error_t error = {0};
    json_t *point = json_pack_ex(&error, 0, "{ss ss}", "label", fiducial->label, "description",
                                 fiducial->description);
    if (!point && json_error_code(&error) == json_error_invalid_utf8)
        return vw_fail(err, VW_EFORMAT,
                       "the text of point %zu is not UTF-8, which JSON needs; save the table so",
                       json_array_size(points) + 1);
    if (json_array_append_new(points, point) != 0)
        return vw_fail_memory(err);
    return set_position(point, fiducial->position, err);
}

vw_status vw_markups_print_new(const vw_fiducial *fiducials, int64_t count, vw_text *json,
                               vw_error *err)
{
    static const char schema[] = "https://raw.githubusercontent.com/slicer/slicer/master/Modules/"
                                 "Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#";
    json_t *points = json_array();
    json_t *document =
        json_pack("{ss s[{ss ss ss sO}]}", "@schema", schema, "markups", "type", "Fiducial",
                  "coordinateSystem", "LPS", "coordinateUnits", "mm", "controlPoints", points);
    vw_status status = document ? VW_OK : vw_fail_memory(err);
    for (int64_t i = 0; i < count && status == VW_OK; i++)
        status = add_point(points, &fiducials[i], err);
    if (status == VW_OK)
        status = print(document, json, err);
    json_decref(points);
    json_decref(document);
    return status;
}
