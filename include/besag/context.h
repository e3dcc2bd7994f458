/* A context holds the threads, the limits, the callbacks and the last error. One thread uses it at
 * a time, and contexts share nothing. It may be used again in the child after fork(). */
#ifndef BESAG_CONTEXT_H
#define BESAG_CONTEXT_H

#include <besag/table.h>

typedef struct besag_context besag_context;

typedef enum besag_device { BESAG_DEVICE_CPU, BESAG_DEVICE_CUDA } besag_device;

typedef struct besag_settings {
    size_t size;
    int64_t threads;      /* 0: the cores that the process may use */
    int64_t memory_limit; /* bytes of working memory; 0: what the machine has */
    besag_device device;  /* where restoration runs */
} besag_settings;

typedef struct besag_progress {
    void *user;
    double fraction; /* of the call, from 0 to 1; it never falls */
} besag_progress;

/* Runs on the calling thread when a call starts, about every 20 ms, and when it succeeds.
 * Returns false to cancel the call. */
typedef bool besag_progress_callback(const besag_progress *progress);

/* Supplies working memory, on the calling thread; the other threads of besag_train_prior use
 * malloc. `allocate` returns NULL on failure, and any alignment will do. */
typedef struct besag_allocator {
    void *user;
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
} besag_allocator;

/* A context with default settings, or NULL when memory is out. It uses the widest instruction set
 * present, or at most the one that the variable BESAG_CPU names: baseline, avx2 or avx512. */
BESAG_API besag_context *besag_context_new(void);
BESAG_API void besag_context_free(besag_context *context);

BESAG_API const besag_table *besag_settings_table(void);
BESAG_API void besag_settings_defaults(besag_settings *settings, size_t size);
BESAG_API besag_status besag_context_configure(besag_context *context,
                                               const besag_settings *settings);

/* A NULL callback or allocator restores the default. */
BESAG_API void besag_context_set_progress(besag_context *context, besag_progress_callback *callback,
                                          void *user);
BESAG_API void besag_context_set_allocator(besag_context *context,
                                           const besag_allocator *allocator);

/* The instruction set in use: "baseline", "avx2", "avx512" or "neon". */
BESAG_API const char *besag_context_cpu(const besag_context *context);

/* One line on why the last call failed. It begins with the name of the argument or option at
 * fault, where there is one. */
BESAG_API const char *besag_message(const besag_context *context);

#endif
