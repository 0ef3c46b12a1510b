#include "read_ahead.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { RING_BYTES = 16 << 20, LEAST_PLANE_BYTES = 4 << 10, LEAST_SLOTS = 2 };

/* Planes are counted through all frames. */
struct read_ahead {
    vw_reader *reader;
    vw_image_info plane;
    int64_t plane_bytes, depth, total, slots;
    char *ring;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t decoded, taken;
    bool is_stopped;
    vw_error failure; /* of plane `decoded` */
};

static char *slot_of(const read_ahead *self, int64_t plane)
{
    return self->ring + plane % self->slots * self->plane_bytes;
}

static vw_status decode(const read_ahead *self, int64_t plane, vw_error *err)
{
    vw_part part = {vw_box_of_image(&self->plane),
                    vw_buffer_packed(slot_of(self, plane), &self->plane)};
    part.box.start[VW_Z] = plane % self->depth;
    part.box.start[VW_FRAME] = plane / self->depth;
    return vw_reader_read(self->reader, &part, err);
}

static void *decode_all(void *context)
{
    read_ahead *self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopped && self->decoded < self->total && self->failure.status == VW_OK) {
        if (self->decoded - self->taken == self->slots) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        vw_error error;
        const vw_status status = decode(self, self->decoded, &error);
        pthread_mutex_lock(&self->lock);
        if (status == VW_OK)
            self->decoded++;
        else
            self->failure = error;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void stop(read_ahead *self)
{
    if (self->is_stopped)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_stopped = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
}

static vw_status take_plane(read_ahead *self, char *to, vw_error *err)
{
    pthread_mutex_lock(&self->lock);
    while (self->decoded == self->taken && self->failure.status == VW_OK)
        pthread_cond_wait(&self->changed, &self->lock);
    const bool has_come = self->decoded > self->taken;
    pthread_mutex_unlock(&self->lock);
    if (!has_come) {
        if (err)
            *err = self->failure;
        return self->failure.status;
    }
    memcpy(to, slot_of(self, self->taken), (size_t)self->plane_bytes);
    pthread_mutex_lock(&self->lock);
    self->taken++;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return VW_OK;
}

/* Whether it asks for the next whole planes, each without gaps. */
static bool follows_on(const read_ahead *self, const vw_part *part)
{
    const vw_box *box = &part->box;
    const vw_buffer packed = vw_buffer_packed(NULL, &self->plane);
    for (int a = VW_X; a <= VW_Y; a++)
        if (box->size[a] != self->plane.grid.size[a] || part->buffer.stride[a] != packed.stride[a])
            return false;
    return box->start[VW_FRAME] * self->depth + box->start[VW_Z] == self->taken &&
           (box->size[VW_FRAME] == 1 || box->size[VW_Z] == self->depth);
}

static vw_status read_part(void *context, const vw_part *part, vw_error *err)
{
    read_ahead *self = context;
    if (!follows_on(self, part))
        stop(self);
    if (self->is_stopped)
        return vw_reader_read(self->reader, part, err);
    const vw_buffer *to = &part->buffer;
    vw_status status = VW_OK;
    for (int64_t frame = 0; frame < part->box.size[VW_FRAME]; frame++)
        for (int64_t z = 0; status == VW_OK && z < part->box.size[VW_Z]; z++)
            status = take_plane(self,
                                (char *)to->data + to->offset + frame * to->stride[VW_FRAME] +
                                    z * to->stride[VW_Z],
                                err);
    return status;
}

read_ahead *read_ahead_start(vw_reader *reader, vw_source *source)
{
    const vw_image_info *info = vw_reader_info(reader);
    /* A pipe could not start again after `stop`, and components may lie in volumes of their own. */
    if (!source->sequential || !source->rewinds || info->grid.ndim < 3 || info->components > 1)
        return NULL;
    const int64_t *size = info->grid.size;
    const int64_t plane_bytes = size[VW_X] * size[VW_Y] * (int64_t)vw_type_size(info->type);
    const int64_t total = size[VW_Z] * info->frames, slots = RING_BYTES / plane_bytes;
    if (plane_bytes < LEAST_PLANE_BYTES || slots < LEAST_SLOTS || total <= slots)
        return NULL;
    read_ahead *self = malloc(sizeof *self + RING_BYTES);
    if (!self)
        return NULL;
    *self = (read_ahead){.reader = reader,
                         .plane = {.grid = vw_grid_of_size(2, size), .type = info->type},
                         .plane_bytes = plane_bytes,
                         .depth = size[VW_Z],
                         .total = total,
                         .slots = slots,
                         .ring = (char *)(self + 1),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&self->thread, NULL, decode_all, self) != 0) {
        free(self);
        return NULL;
    }
    source->read = read_part;
    source->context = self;
    return self;
}

void read_ahead_end(read_ahead *self)
{
    if (self)
        stop(self);
    free(self);
}
