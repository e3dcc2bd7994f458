#include "base/system.h"

#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static instruction_set widest_present(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return ISA_AVX2;
    return ISA_AVX512;
#else
    return ISA_BASELINE;
#endif
}

instruction_set system_instruction_set(void) {
    const instruction_set widest = widest_present();
    const char *cap = getenv("BESAG_CPU");
    for (instruction_set isa = ISA_BASELINE; cap && isa < widest; isa++)
        if (strcasecmp(cap, instruction_set_name(isa)) == 0)
            return isa;
    return widest;
}

const char *instruction_set_name(instruction_set isa) {
#ifdef __aarch64__
    static const char *const names[] = {"neon"};
#else
    static const char *const names[] = {"baseline", "avx2", "avx512"};
#endif
    return names[isa];
}

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int system_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t system_memory(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* The first number in a file of the kernel's; infinite if it has none. */
static double number_in(const char *path) {
    char text[32] = "", *end;
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    const double number = strtod(fgets(text, sizeof text, file) ? text : "", &end);
    const bool found = text[0] && end != text;
    (void)fclose(file);
    return found ? number : INFINITY;
}

int64_t system_memory_left(void) {
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    const double allowed = fmin(fmin((double)addresses.rlim_cur, (double)system_memory()),
                                fmin(number_in("/sys/fs/cgroup/memory.max"),
                                     number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")));
    const double mapped = number_in("/proc/self/statm") * (double)sysconf(_SC_PAGESIZE);
    if (isinf(mapped))
        return (int64_t)allowed;
    /* Mapped memory need not be resident, so only the limit on addresses is charged all of it. */
    return (int64_t)fmax(
        fmin(fmax(allowed - mapped, allowed / 4), (double)addresses.rlim_cur - mapped), 0);
}

int64_t system_process(void) {
    return getpid();
}

/* First touching small pages costs as much as a short solve, so large blocks ask for huge ones.
 * They are aligned by hand, because malloc keeps a freed block for the next call and aligned_alloc
 * does not. The pointer to free lies just before the block. */
void *system_allocate(void *user, size_t bytes) {
    (void)user;
    const size_t alignment = bytes < HUGE_PAGE ? sizeof(void *) : HUGE_PAGE;
    const size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    char *start = malloc(rounded + alignment);
    if (!start)
        return NULL;
    void **block = (void **)(start + alignment - (uintptr_t)start % alignment);
    if (alignment == HUGE_PAGE)
        madvise(block, rounded, MADV_HUGEPAGE);
    block[-1] = start;
    return block;
}

void system_release(void *user, void *memory) {
    (void)user;
    free(((void **)memory)[-1]);
}
