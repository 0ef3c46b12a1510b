/* `voxwarp check` for builds that have no file library, such as one for another processor:
 *     check_device DEVICE JOBS */
#include <voxwarp/voxwarp.h>

#include <stdio.h>
#include <stdlib.h>

static bool print_mismatch(void *context, const vw_check_result *result)
{
    (void)context;
    if (result->mismatch)
        printf("job %d: %s: %s\n", result->index, result->job, result->mismatch);
    return true;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    const vw_check_options options = {.struct_size = sizeof options,
                                      .device = words[1],
                                      .jobs = (int)strtol(words[2], NULL, 10),
                                      .report = print_mismatch};
    int mismatches;
    vw_error error;
    if (vw_check(&options, &mismatches, &error) != VW_OK) {
        puts(error.message);
        return 1;
    }
    printf("%d mismatches in %d jobs\n", mismatches, options.jobs);
    return mismatches > 0;
}
