/* Runs every test, on $VOXWARP_DEVICE or else where "auto" says. */
#include "checks.h"

#include <iostream>

static int checks, failures;

void check(bool holds, const std::string &what)
{
    checks++;
    failures += !holds;
    if (!holds)
        std::cerr << "FAILED: " << what << '\n';
}

int main()
{
    for (const auto test : {test_interpolators, test_transforms, test_pixels, test_pipeline}) {
        try {
            test();
        } catch (const std::exception &error) {
            check(false, error.what());
        }
    }
    std::cout << checks << " checks, " << failures << " failed\n";
    return failures != 0;
}
