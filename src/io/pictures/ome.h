/* What the two halves of the OME parser share. */
#ifndef VW_IO_PICTURES_OME_H
#define VW_IO_PICTURES_OME_H

#include "io/pictures/stack.h"
#include "io/pictures/xml.h"

#define vw_fail_ome(err, cause, ...)                                                              \
    vw_fail(err, VW_EFORMAT, "the OME description is damaged: " cause "; export the image again", \
            __VA_ARGS__)

/* `otherwise` is the attribute's text if it is absent. */
vw_status vw_ome_integer(const vw_xml_element *element, const char *name, const char *otherwise,
                         int64_t least, int64_t *integer, vw_error *err);

/* NaN if the attribute is absent. */
vw_status vw_ome_number(const vw_xml_element *element, const char *name, double *number,
                        vw_error *err);

/* Sets the spacing, origin and times of a stack that has its sizes. `modulo` says how many of OME's
 * planes along each axis make one step of the stack. */
vw_status vw_ome_read_geometry(const vw_xml_element *pixels, const int64_t modulo[VW_STACK_AXES],
                               const vw_listener *listener, vw_stack *stack, vw_error *err);

#endif
