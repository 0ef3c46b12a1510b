/* Chunks are deflated independently, each ending in a flush that leaves it on a byte boundary, so
 * that they join into one stream. Their checksums are combined. Separate gzip members would be
 * simpler, but pynrrd refuses them and ITK misreads them in a MetaImage. */
#include "io/stream/deflate.h"

#include "core/system.h"
#include "core/view.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    CHUNK_BYTES = 256 << 10,
    CHUNK_ROOM = CHUNK_BYTES + CHUNK_BYTES / 8, /* noise grows when it is deflated */
    CHUNKS_PER_THREAD = 8,                      /* enough in a batch that threads seldom wait */
    MOST_THREADS = 32,                          /* more would outrun the disk */
};

typedef struct chunk {
    const char *in;
    char *out;
    int64_t in_count, out_count; /* out_count is 0 until it is ready, and -1 after a failure */
    uint32_t checksum;
} chunk;

#ifdef VW_ISAL_VERSION

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

typedef struct engine {
    struct isal_zstream stream;
    /* The small table makes short blocks, whose Huffman codes adapt better to the image. */
    _Alignas(64) uint8_t tables[ISAL_DEF_LVL2_SMALL];
} engine;

static bool deflate_next(struct isal_zstream *stream, int64_t count, uint16_t flush)
{
    stream->avail_in = (uint32_t)count;
    stream->flush = flush;
    return isal_deflate(stream) == COMP_OK && !stream->avail_in && stream->avail_out;
}

static int64_t deflate_chunk(engine *state, const chunk *job)
{
    struct isal_zstream *stream = &state->stream;
    isal_deflate_init(stream);
    stream->level = 2;
    stream->level_buf = state->tables;
    stream->level_buf_size = sizeof state->tables;
    stream->next_in = (uint8_t *)job->in;
    stream->next_out = (uint8_t *)job->out;
    stream->avail_out = CHUNK_ROOM;
    /* A few bytes are deflated first. ISA-L 2.30 hashes the stream's address if its main loop
     * starts with no history, which would make the output differ between runs. */
    enum { BYTES_OF_HISTORY = 8 };
    const int64_t ahead = vw_min(job->in_count, BYTES_OF_HISTORY);
    const bool whole = deflate_next(stream, ahead, SYNC_FLUSH) &&
                       deflate_next(stream, job->in_count - ahead, FULL_FLUSH);
    return whole ? (int64_t)stream->total_out : -1;
}

static uint32_t checksum_chunk(vw_compression compression, const chunk *job)
{
    const unsigned char *bytes = (const unsigned char *)job->in;
    return compression == VW_GZIP ? crc32_gzip_refl(0, bytes, (uint64_t)job->in_count)
                                  : isal_adler32(1, bytes, (uint64_t)job->in_count);
}

#else

typedef z_stream engine;

static int64_t deflate_chunk(engine *stream, const chunk *job)
{
    enum { MEMORY_LEVEL = 8 };
    *stream = (z_stream){.next_in = (Bytef *)job->in,
                         .avail_in = (uInt)job->in_count,
                         .next_out = (Bytef *)job->out,
                         .avail_out = CHUNK_ROOM};
    if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return -1;
    const bool whole = deflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out;
    deflateEnd(stream);
    return whole ? (int64_t)stream->total_out : -1;
}

static uint32_t checksum_chunk(vw_compression compression, const chunk *job)
{
    const Bytef *bytes = (const Bytef *)job->in;
    return (uint32_t)(compression == VW_GZIP ? crc32(0, bytes, (uInt)job->in_count)
                                             : adler32(1, bytes, (uInt)job->in_count));
}

#endif

struct vw_deflater {
    vw_atomic_file *file;
    vw_compression compression;
    int threads;
    int64_t offset;   /* where the next byte goes in the file */
    int64_t consumed; /* bytes of input that are in the file */
    uint32_t checksum;

    engine *engines; /* one for each thread */
    char *gathered;  /* input that is short of a batch */
    char *deflated;
    int64_t batch_bytes, gathered_bytes;

    /* The batch under way. Chunks go to the file, in order, while later ones are deflated. */
    chunk chunks[MOST_THREADS * CHUNKS_PER_THREAD];
    int64_t chunk_count, next_to_store;
    bool storing;
    pthread_mutex_t lock;
    vw_error error;
};

static vw_status store_bytes(vw_deflater *self, const void *bytes, int64_t count, vw_error *err)
{
    self->offset += count;
    return vw_atomic_write(self->file, self->offset - count, bytes, count, err);
}

static vw_status store_chunk(vw_deflater *self, const chunk *job, vw_error *err)
{
    if (job->out_count < 0)
        return vw_fail_memory(err);
    self->checksum =
        (uint32_t)(self->compression == VW_GZIP
                       ? crc32_combine(self->checksum, job->checksum, job->in_count)
                       : adler32_combine(self->checksum, job->checksum, job->in_count));
    self->consumed += job->in_count;
    return store_bytes(self, job->out, job->out_count, err);
}

/* The caller holds the lock, which is released while a chunk is written. */
static void store_ready_chunks(vw_deflater *self)
{
    while (!self->storing && self->next_to_store < self->chunk_count &&
           self->chunks[self->next_to_store].out_count != 0) {
        const chunk *ready = &self->chunks[self->next_to_store++];
        self->storing = true;
        pthread_mutex_unlock(&self->lock);
        if (self->error.status == VW_OK)
            store_chunk(self, ready, &self->error);
        pthread_mutex_lock(&self->lock);
        self->storing = false;
    }
}

static void deflate_task(void *context, int64_t index, int worker)
{
    vw_deflater *self = context;
    chunk *job = &self->chunks[index];
    job->checksum = checksum_chunk(self->compression, job);
    const int64_t out_count = deflate_chunk(&self->engines[worker], job);

    pthread_mutex_lock(&self->lock);
    job->out_count = out_count;
    /* Only the caller's thread may ask whether to keep waiting for a pipe. */
    if (worker == 0 || vw_atomic_can_seek(self->file))
        store_ready_chunks(self);
    pthread_mutex_unlock(&self->lock);
}

static vw_status deflate_batch(vw_deflater *self, const char *bytes, int64_t count, vw_error *err)
{
    self->chunk_count = vw_ceil_div(count, CHUNK_BYTES);
    self->next_to_store = 0;
    for (int64_t i = 0; i < self->chunk_count; i++)
        self->chunks[i] = (chunk){.in = bytes + i * CHUNK_BYTES,
                                  .in_count = vw_min(CHUNK_BYTES, count - i * CHUNK_BYTES),
                                  .out = self->deflated + i * CHUNK_ROOM};
    vw_parallel_for(&(vw_team){.threads = self->threads}, self->chunk_count, deflate_task, self);
    pthread_mutex_lock(&self->lock);
    store_ready_chunks(self);
    pthread_mutex_unlock(&self->lock);
    if (self->error.status != VW_OK && err)
        *err = self->error;
    return self->error.status;
}

vw_status vw_deflater_start(vw_atomic_file *file, int64_t offset, vw_compression compression,
                            int64_t expected_bytes, int threads, vw_deflater **deflater,
                            vw_error *err)
{
    static const unsigned char gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    static const unsigned char zlib_header[] = {0x78, 0x01};
    vw_deflater *self = *deflater = calloc(1, sizeof *self);
    if (!self)
        return vw_fail_memory(err);
    pthread_mutex_init(&self->lock, NULL);
    self->file = file;
    self->offset = offset;
    self->compression = compression;
    self->checksum = compression == VW_GZIP ? 0 : 1;
    int64_t chunks = expected_bytes / CHUNK_BYTES + 1;
    self->threads = (int)vw_min(vw_min(threads, MOST_THREADS), chunks);
    chunks = vw_min(chunks, self->threads * CHUNKS_PER_THREAD);
    self->batch_bytes = chunks * CHUNK_BYTES;
    self->engines = vw_alloc(self->threads * (int64_t)sizeof(engine));
    self->gathered = vw_alloc(self->batch_bytes);
    self->deflated = vw_alloc(chunks * CHUNK_ROOM);
    if (!self->engines || !self->gathered || !self->deflated)
        return vw_fail_memory(err);
    return compression == VW_GZIP ? store_bytes(self, gzip_header, sizeof gzip_header, err)
                                  : store_bytes(self, zlib_header, sizeof zlib_header, err);
}

vw_status vw_deflater_write(vw_deflater *deflater, const char *bytes, int64_t count, vw_error *err)
{
    const int64_t batch = deflater->batch_bytes;
    for (int64_t taken; count > 0; bytes += taken, count -= taken) {
        taken = vw_min(count, batch - deflater->gathered_bytes);
        if (taken == batch) {
            VW_TRY(deflate_batch(deflater, bytes, batch, err));
            continue;
        }
        memcpy(deflater->gathered + deflater->gathered_bytes, bytes, (size_t)taken);
        deflater->gathered_bytes = (deflater->gathered_bytes + taken) % batch;
        if (deflater->gathered_bytes == 0)
            VW_TRY(deflate_batch(deflater, deflater->gathered, batch, err));
    }
    return VW_OK;
}

vw_status vw_deflater_finish(vw_deflater *deflater, int64_t *end, vw_error *err)
{
    VW_TRY(deflate_batch(deflater, deflater->gathered, deflater->gathered_bytes, err));
    /* The trailer starts with an empty last block. Then gzip has the checksum and the length, low
     * byte first, and zlib has the checksum, high byte first. */
    const bool gzip = deflater->compression == VW_GZIP;
    unsigned char trailer[10] = {0x03, 0x00};
    for (int i = 0; i < 4; i++) {
        trailer[2 + i] = (unsigned char)(deflater->checksum >> 8 * (gzip ? i : 3 - i));
        trailer[6 + i] = (unsigned char)(deflater->consumed >> 8 * i);
    }
    VW_TRY(store_bytes(deflater, trailer, gzip ? 10 : 6, err));
    *end = deflater->offset;
    return VW_OK;
}

void vw_deflater_free(vw_deflater *deflater)
{
    if (!deflater)
        return;
    pthread_mutex_destroy(&deflater->lock);
    free(deflater->engines);
    free(deflater->gathered);
    free(deflater->deflated);
    free(deflater);
}
