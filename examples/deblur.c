/* Sharpens a blurred edge.    cc deblur.c $(pkg-config --cflags --libs besag) */
#include <besag/besag.h>
#include <stdio.h>

int main(void) {
    float blurred[] = {0, 0, 0, 0, 3, 6, 9, 9, 9, 9}, box[] = {1, 1, 1}, sharp[10];
    const besag_array image = besag_array_view(blurred, BESAG_FLOAT32, 2, (int64_t[]){1, 10});
    const besag_array kernel = besag_array_view(box, BESAG_FLOAT32, 2, (int64_t[]){1, 3});
    const besag_array result = besag_array_view(sharp, BESAG_FLOAT32, 2, image.shape);
    besag_context *context = besag_context_new();
    const besag_status status = besag_deblur(context, &image, &kernel, NULL, &result, NULL);
    if (status == BESAG_OK)
        printf("the edge rose by 3 in one pixel, and now by %.1f\n", sharp[5] - sharp[4]);
    else
        fprintf(stderr, "%s\n", besag_message(context));
    besag_context_free(context);
    return status != BESAG_OK;
}
