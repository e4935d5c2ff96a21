/* What every unit test includes: cmocka, and seeded random numbers. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The same seed gives the same numbers on every machine. */
struct random {
    uint64_t state;
};

uint64_t random_u64(struct random *random);
/* From 0 to limit - 1. */
uint32_t random_below(struct random *random, size_t limit);
bool random_bool(struct random *random);
void random_fill(struct random *random, void *bytes, size_t size);

/* Fails the test, and shows both, unless `part` occurs in `text`. */
void assert_contains(const char *text, const char *part);

#endif
