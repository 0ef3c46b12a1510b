#ifndef TESTS_ITK_CHECKS_H
#define TESTS_ITK_CHECKS_H

#include <string>

/* Counts a failure, and goes on. */
void check(bool holds, const std::string &what);

void test_interpolators();
void test_transforms();
void test_pixels();
void test_pipeline();

#endif
