/* Gives the reader of trained files any bytes, with a checksum that matches so that they get past
 * it. What it accepts must come back unchanged, and be safe to look arrays up in. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void append_checksum(uint8_t *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < 8 * size; i++)
        crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1 ? 0xedb88320 : 0);
    for (size_t i = 0; i < sizeof crc; i++)
        bytes[size + i] = (uint8_t)(~crc >> 8 * i);
}

static void try_bytes(const uint8_t *bytes, size_t size) {
    besag_context *context = besag_context_new();
    besag_trained *trained;
    double values[3] = {0};
    const named_array wanted[] = {{"a", values, 1}, {"b", values + 1, 2}};
    besag_status status = besag_trained_new(context, bytes, size, &trained);
    if (status == BESAG_OK) {
        size_t kept;
        if (memcmp(besag_trained_bytes(trained, &kept), bytes, size) != 0 || kept != size)
            abort();
        status = archive_read(context, trained, "file", "model", wanted, 2);
    }
    if (status == BESAG_OK ? !isfinite(values[0] + values[1] + values[2])
                           : !besag_message(context)[0])
        abort();
    besag_trained_free(trained);
    besag_context_free(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *signed_bytes = malloc(size + sizeof(uint32_t));
    if (!signed_bytes)
        return 0;
    memcpy(signed_bytes, data, size);
    append_checksum(signed_bytes, size);
    try_bytes(data, size);
    try_bytes(signed_bytes, size + sizeof(uint32_t));
    free(signed_bytes);
    return 0;
}
