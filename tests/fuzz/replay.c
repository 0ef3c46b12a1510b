/* Stands in for libFuzzer in ordinary builds: gives a target each file, named by its full path. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        fprintf(stderr, "%s\n", paths[i]);
        FILE *file = fopen(paths[i], "rb");
        require(file && fseek(file, 0, SEEK_END) == 0);
        const size_t size = (size_t)ftell(file);
        uint8_t *data = malloc(size + !size);
        rewind(file);
        require(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
