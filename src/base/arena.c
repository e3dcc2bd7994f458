#include "base/arena.h"

#include <string.h>

#include "base/context.h"
#include "base/integers.h"

enum { ALIGNMENT = 64, SMALLEST_BLOCK = 32 << 10 };

/* Under the address sanitizer each piece has a block of its own. So it sees an overrun between two
 * pieces, and a test can make any one of them fail. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif
#ifdef SANITIZED
#include <sanitizer/asan_interface.h>
enum { SHARED_BLOCKS = false };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) (void)0
enum { SHARED_BLOCKS = true };
#endif

typedef struct arena_block {
    struct arena_block *previous;
    besag_allocator allocator; /* the context's may have changed by the time this is freed */
    int64_t bytes;
} arena_block;

static double megabytes(int64_t bytes) {
    return (double)bytes / 1e6;
}

static void add_block(arena *memory, int64_t room) {
    besag_context *context = memory->context;
    const int64_t bytes = room + (int64_t)sizeof(arena_block) + ALIGNMENT;
    const int64_t total = context->memory_used + bytes;
    if (total > context->memory_limit) {
        memory->status = fail(context, BESAG_LIMIT,
                              "the job needs at least %.4g MB of memory, and the limit is %.4g MB",
                              megabytes(total), megabytes(context->memory_limit));
        return;
    }
    arena_block *block = context->allocator.allocate(context->allocator.user, (size_t)bytes);
    if (!block) {
        memory->status = fail(context, BESAG_LIMIT, "out of memory: the job needs at least %.4g MB",
                              megabytes(total));
        return;
    }
    *block = (arena_block){memory->blocks, context->allocator, bytes};
    context->memory_used = total;
    memory->blocks = block;
    char *start = (char *)(block + 1);
    memory->next = start + (-(uintptr_t)start & (ALIGNMENT - 1));
    memory->end = memory->next + room;
    ASAN_POISON_MEMORY_REGION(memory->next, (size_t)room);
}

void arena_reserve(arena *memory, int64_t bytes) {
    if (SHARED_BLOCKS && memory->status == BESAG_OK &&
        (!memory->blocks || bytes > memory->end - memory->next))
        add_block(memory, max64(bytes, SMALLEST_BLOCK));
}

void *arena_take(arena *memory, int64_t count, size_t size) {
    int64_t bytes;
    if (memory->status != BESAG_OK)
        return NULL;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes) || bytes > INT64_MAX / 4) {
        memory->status = fail(memory->context, BESAG_LIMIT, "the job is too large for any memory");
        return NULL;
    }
    const int64_t padded = round_up(bytes, ALIGNMENT);
    if (SHARED_BLOCKS)
        arena_reserve(memory, padded);
    else
        add_block(memory, padded + ALIGNMENT);
    if (memory->status != BESAG_OK)
        return NULL;
    char *piece = memory->next;
    memory->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(piece, (size_t)bytes);
    return piece;
}

void *arena_take_zeroed(arena *memory, int64_t count, size_t size) {
    void *piece = arena_take(memory, count, size);
    return piece ? memset(piece, 0, (size_t)count * size) : NULL;
}

void *arena_copy(arena *memory, const void *source, int64_t count, size_t size) {
    void *piece = arena_take(memory, count, size);
    return piece && count > 0 ? memcpy(piece, source, (size_t)count * size) : piece;
}

void arena_free(arena *memory) {
    while (memory->blocks) {
        const arena_block block = *memory->blocks;
        ASAN_UNPOISON_MEMORY_REGION(memory->blocks, (size_t)block.bytes);
        memory->context->memory_used -= block.bytes;
        block.allocator.release(block.allocator.user, memory->blocks);
        memory->blocks = block.previous;
    }
    *memory = arena_on(memory->context);
}
