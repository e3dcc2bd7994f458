/* In the child of a process that had threads, qemu-user and TSan cannot start a thread, and ASan's
 * allocator may be left locked. The plain build still runs these tests. */
#include "testing.h"

__attribute__((constructor)) static void skip_tests_that_fork(void) {
    cmocka_set_skip_filter("*fork*");
}
