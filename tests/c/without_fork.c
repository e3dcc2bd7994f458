/* Neither qemu-user nor TSan can start a thread in the child of a process that had threads. */
#include "testing.h"

__attribute__((constructor)) static void skip_tests_that_fork(void) {
    cmocka_set_skip_filter("*fork*");
}
