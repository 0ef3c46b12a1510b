/* Writes a made-up CT scan of a head, with thick slices:  phantom OUT
 *
 * The head is a stack of ellipsoids, each painted over those before it. Positions are millimetres
 * in LPS space: x to the left, y to the back, z up. */
#include <voxwarp/io.h>

#include <math.h>
#include <stdio.h>

/* Hounsfield-like values, spread out so that soft tissues differ clearly. */
enum {
    AIR = -1000,
    FLUID = -280,
    FAT = -150,
    WHITE_MATTER = -40,
    MUSCLE = 60,
    GREY_MATTER = 140,
    LESION = 350,
    BONE = 1000
};

typedef struct ellipsoid {
    double value;
    double centre[3], radius[3];
    double folds; /* the depth of the ripples in its surface, in millimetres */
} ellipsoid;

/* Only the left half is listed; the right is its mirror image. */
static const ellipsoid head[] = {
    {MUSCLE, {0, 18, -95}, {50, 52, 90}, 0},  /* neck */
    {MUSCLE, {0, -28, -38}, {56, 56, 56}, 0}, /* face */
    {MUSCLE, {0, -82, -28}, {11, 16, 22}, 0}, /* nose */
    {MUSCLE, {75, 10, -12}, {7, 15, 26}, 0},  /* ear */
    {MUSCLE, {0, 4, 22}, {76, 92, 72}, 0},    /* scalp */
    {BONE, {0, -36, -64}, {40, 41, 22}, 0},   /* jaw */
    {MUSCLE, {0, -26, -62}, {34, 43, 28}, 0}, /* tongue */
    {AIR, {0, -38, -52}, {20, 30, 5}, 0},     /* mouth */
    {AIR, {0, -8, -80}, {9, 7, 40}, 0},       /* throat */
    {BONE, {0, 20, -56}, {20, 20, 7}, 0},     /* vertebrae */
    {BONE, {0, 21, -73}, {20, 20, 7}, 0},
    {BONE, {0, 22, -90}, {20, 20, 7}, 0},
    {BONE, {0, 4, 22}, {71, 87, 67}, 0}, /* skull */
    {BONE, {0, 34, -18}, {51, 48, 30}, 0},
    {FLUID, {0, 4, 23}, {65, 81, 61}, 0},
    {FLUID, {0, 34, -17}, {45, 42, 25}, 0},
    {FLUID, {0, 23, -70}, {9, 9, 60}, 0},           /* spinal canal */
    {GREY_MATTER, {0, 46, -20}, {38, 26, 18}, 1},   /* cerebellum */
    {GREY_MATTER, {0, 4, 29}, {61, 76, 51}, 2},     /* cortex */
    {GREY_MATTER, {34, -2, -4}, {23, 40, 19}, 1.5}, /* temporal lobe */
    {WHITE_MATTER, {25, 4, 29}, {25, 60, 37}, 5},
    {WHITE_MATTER, {0, 22, -45}, {6, 6, 70}, 0},   /* cord */
    {WHITE_MATTER, {0, 14, -12}, {13, 13, 20}, 0}, /* brain stem */
    {FLUID, {10, 2, 24}, {8, 34, 14}, 0},          /* ventricle */
    {FLUID, {0, 4, 14}, {2.5, 18, 14}, 0},
    {GREY_MATTER, {15, 5, 9}, {10, 17, 12}, 0}, /* thalamus */
    {BONE, {28, -53, -4}, {21, 22, 20}, 0},     /* orbit */
    {FAT, {28, -58, -4}, {17, 21, 16}, 0},
    {MUSCLE, {28, -65, -3}, {13, 13, 13}, 0}, /* eye */
    {FLUID, {28, -65, -3}, {11, 11, 11}, 0},
    {LESION, {28, -73, -3}, {5, 2.5, 5}, 0}, /* lens */
    {AIR, {24, -56, -33}, {12, 14, 9}, 0},   /* sinus */
    {AIR, {4, -62, -28}, {3, 28, 12}, 0},    /* nasal passage */
};

/* On the left only, so that a flip shows. */
static const ellipsoid lesion = {LESION, {40, 26, 2}, {7, 8, 7}, 0};

static bool is_near(const ellipsoid *shape, const double point[3])
{
    for (int a = VW_Z; a >= VW_X; a--)
        if (fabs(point[a] - shape->centre[a]) > shape->radius[a] + shape->folds + 3)
            return false;
    return true;
}

/* The share of a voxel at `point` that lies inside, fading over `blur` millimetres. */
static double coverage(const ellipsoid *shape, const double point[3], const double blur[3])
{
    double level = 0, slope = 0, reach = 0;
    for (int a = 0; a < 3; a++) {
        const double u = (point[a] - shape->centre[a]) / shape->radius[a];
        const double gradient = u / shape->radius[a];
        level += u * u;
        slope += gradient * gradient;
        reach += gradient * blur[a] * gradient * blur[a];
    }
    if (level < 0.25)
        return 1;
    /* Near the surface, depth is the level's shortfall over its gradient. */
    double depth = (sqrt(level) - level) / sqrt(slope);
    if (shape->folds > 0)
        depth += shape->folds * sin(0.33 * point[0] + 2 * sin(0.11 * point[1])) *
                 sin(0.3 * point[1] + 2 * sin(0.13 * point[2]));
    return fmin(fmax(0.5 + depth / sqrt(reach / slope), 0), 1);
}

static double value_at(const double point[3], const double blur[3])
{
    const double mirrored[3] = {fabs(point[0]), point[1], point[2]};
    double value = AIR;
    for (size_t i = 0; i < sizeof head / sizeof head[0]; i++)
        if (is_near(&head[i], mirrored))
            value += (head[i].value - value) * coverage(&head[i], mirrored, blur);
    if (is_near(&lesion, point))
        value += (lesion.value - value) * coverage(&lesion, point, blur);
    return value;
}

static void paint(const vw_image *scan)
{
    const vw_grid *grid = &scan->info.grid;
    const double blur[3] = {1.5 * grid->spacing[0], 1.5 * grid->spacing[1], 1.5 * grid->spacing[2]};
    int16_t *voxel = scan->buffer.data;
    for (int z = 0; z < grid->size[VW_Z]; z++)
        for (int y = 0; y < grid->size[VW_Y]; y++)
            for (int x = 0; x < grid->size[VW_X]; x++) {
                double point[3];
                vw_grid_point(grid, (double[]){x, y, z}, point);
                *voxel++ = (int16_t)lround(value_at(point, blur));
            }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: phantom OUT\n");
        return 2;
    }
    const vw_image_info info = {
        .grid = {.ndim = 3,
                 .size = {256, 256, 80},
                 .spacing = {0.8, 0.8, 2.5},
                 .origin = {-102, -102, -98.75},
                 .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                 .unit_mm = 1},
        .type = VW_INT16,
    };
    vw_image scan = {0};
    vw_error err;
    vw_status status = vw_image_alloc(&info, &scan, &err);
    if (status == VW_OK) {
        paint(&scan);
        status = vw_write(argv[1], &scan, NULL, &err);
    }
    if (status != VW_OK)
        fprintf(stderr, "phantom: %s\n", err.message);
    vw_image_free(&scan);
    return status != VW_OK;
}
