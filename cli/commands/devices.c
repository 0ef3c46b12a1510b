/* voxwarp devices: what --device can name, and why the rest is absent. */
#include "commands/command.h"
#include "messages.h"

#include <inttypes.h>
#include <stdio.h>

static void print_json(void)
{
    vw_device_info device = {.struct_size = sizeof device};
    const char *separator = "";
    printf("[");
    for (int i = 0; vw_device_describe(i, &device); i++) {
        if (*device.absent)
            continue;
        printf("%s\n  {\"id\": \"%s\", \"name\": ", separator, device.id);
        json_print_string(device.name);
        printf(", \"is_gpu\": %s, \"has_double\": %s, \"memory\": %" PRId64 "}",
               device.is_gpu ? "true" : "false", device.has_double ? "true" : "false",
               device.memory);
        separator = ",";
    }
    printf("\n]\n");
}

static void print_plain(void)
{
    vw_device_info device = {.struct_size = sizeof device};
    for (int i = 0; vw_device_describe(i, &device); i++) {
        if (*device.absent)
            printf("%-10s absent: %s\n", device.id, device.absent);
        else
            printf("%-10s %s, %.1f GiB%s\n", device.id, device.name, (double)device.memory / 0x1p30,
                   device.has_double ? "" : ", no double precision");
    }
}

static vw_status run(const arguments *args, vw_error *err)
{
    (void)err;
    if (arg_find(args, OPT_JSON))
        print_json();
    else
        print_plain();
    return VW_OK;
}

static const example examples[] = {
    {"See what --device can name", "devices"},
    {"List only the usable ones, for a script", "devices --json"},
    {0},
};

const command devices_command = {
    .name = "devices",
    .groups = GROUP_JSON,
    .summary = "List the CPU and the GPUs",
    .description = "Lists the devices by the names that --device takes, and says why a back end "
                   "is absent.",
    .examples = examples,
    .run = run,
};
