/* URLs, which must lose their secrets and nothing else. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *given = strndup((const char *)data, size), *shown = malloc(size + 1);
    require(given && shown);
    if (vw_url_without_secrets(given, shown, size + 1)) {
        require(strlen(shown) <= strlen(given) && !strpbrk(shown, "?#"));
        require(strpbrk(given, "@?#") || strcmp(shown, given) == 0);
        vw_external_format(given);
    }
    free(shown);
    free(given);
    return 0;
}
