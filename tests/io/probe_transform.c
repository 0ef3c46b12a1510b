/* The C API of transform files, for the tests in Python. Warnings go to standard error, and so
 * does a refusal, which exits with 3.
 *     points FILE NDIM   maps the doubles on standard input to standard output
 *     frames FILE        prints the dimensions, then the matrices
 *     copy FILE OUT      writes the transform again
 *     read FILE...       reads on several threads at once, and prints "read" or the error of each
 */
#include <voxwarp/io.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REFUSED = 3, THREADS = 4 };

static vw_error err;

static void print_warning(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
}

static vw_status map_points(const vw_transform *transform, int ndim)
{
    if (ndim != vw_transform_ndim(transform)) {
        snprintf(err.message, sizeof err.message, "it is %dD", vw_transform_ndim(transform));
        return VW_EINVAL;
    }
    static double points[1 << 14];
    const size_t size = sizeof(double) * (size_t)ndim;
    const size_t count = fread(points, size, sizeof points / size, stdin);
    const vw_status status =
        vw_transform_points(transform, points, points, (int64_t)count, NULL, &err);
    fwrite(points, size, count, stdout);
    return status;
}

static vw_status use_transform(const char *verb, const char *path, const char *argument)
{
    const vw_read_options options = {.struct_size = sizeof options, .warn = print_warning};
    vw_transform *transform;
    vw_status status = vw_transform_read(path, &options, &transform, &err);
    if (status == VW_OK)
        status = strcmp(verb, "copy") == 0 ? vw_transform_write(argument, transform, &err)
                                           : map_points(transform, argument[0] - '0');
    vw_transform_free(transform);
    return status;
}

static vw_status print_frames(const char *path)
{
    int ndim;
    int64_t count;
    double *rows;
    const vw_status status = vw_frame_matrices_read(path, &ndim, &count, &rows, &err);
    printf("%d", ndim);
    for (int64_t i = 0; i < count * ndim * (ndim + 1); i++)
        printf(" %.17g", rows[i]);
    vw_frame_matrices_free(rows);
    return status;
}

typedef struct queue {
    char **paths;
    int count;
    atomic_int next;
} queue;

static void *read_from_queue(void *context)
{
    queue *files = context;
    for (int i; (i = files->next++) < files->count;) {
        vw_transform *transform;
        vw_error problem;
        if (vw_transform_read(files->paths[i], NULL, &transform, &problem) == VW_OK)
            printf("%s: read\n", files->paths[i]);
        else
            printf("%s\n", problem.message);
        vw_transform_free(transform);
    }
    return NULL;
}

static void read_all(char **paths, int count)
{
    queue files = {.paths = paths, .count = count};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, read_from_queue, &files) != 0)
            abort();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    vw_status status = VW_OK;
    if (argc > 2 && strcmp(argv[1], "read") == 0)
        read_all(argv + 2, argc - 2);
    else if (argc == 3)
        status = print_frames(argv[2]);
    else if (argc == 4)
        status = use_transform(argv[1], argv[2], argv[3]);
    else
        return 2;
    if (status != VW_OK)
        fprintf(stderr, "%s\n", err.message);
    return status == VW_OK ? 0 : REFUSED;
}
