/* cmocka, with the headers that it needs before it. */
#ifndef BB_TESTS_SUPPORT_UNIT_H
#define BB_TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
