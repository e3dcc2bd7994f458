/* TIFF knows only pages. Three conventions arrange them, each in the first page's description:
 *
 *     ImageJ     lines such as slices=40 and spacing=0.3; the order is always t, z, c
 *     OME        <Pixels DimensionOrder="XYZCT" SizeZ="40" PhysicalSizeZ="0.3" ...>
 *     tifffile   {"shape": [40, 201, 101], "axes": "ZYX"}
 */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "images/tiff.h"

static const char MICROMETRE[] = "\xc2\xb5m"; /* OME's unit where it names none */

/* In ImageJ's order. */
static const struct stack_axis {
    char letter;
    const char *imagej, *ome;
} stack_axes[] = {{'t', "frames", "SizeT"}, {'z', "slices", "SizeZ"}, {'c', "channels", "SizeC"}};
enum { STACK_AXES = sizeof stack_axes / sizeof *stack_axes };

/* What follows `key=` or `key="` at the start of a word, or "". */
static const char *value_of(const char *text, const char *key) {
    const size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at > text && isspace((unsigned char)at[-1]) && at[length] == '=')
            return at + length + 1 + (at[length + 1] == '"' || at[length + 1] == '\'');
    return "";
}

static int64_t count_of(const char *text, const char *key) {
    const int64_t count = strtoll(value_of(text, key), NULL, 10);
    return count > 1 ? count : 1;
}

static double length_of(const char *text, const char *key) {
    const double length = fabs(strtod(value_of(text, key), NULL));
    return isnormal(length) ? length : 0;
}

static void name_unit(calibration *scale, const char *name) {
    snprintf(scale->unit_name, sizeof scale->unit_name, "%.*s", (int)strcspn(name, "\r\n\"'<>&"),
             name);
}

static void add_axis(page_axes *axes, char letter, int64_t size) {
    if (size > 1) {
        axes->letters[axes->rank] = letter;
        axes->shape[axes->rank++] = size;
    }
}

static void parse_imagej(const char *text, page_axes *axes, calibration *scale) {
    for (int i = 0; i < STACK_AXES; i++)
        add_axis(axes, stack_axes[i].letter, count_of(text, stack_axes[i].imagej));
    if (axes->rank == 0)
        add_axis(axes, 'z', count_of(text, "images"));
    scale->depth = length_of(text, "spacing");
    name_unit(scale, value_of(text, "unit"));
}

static void parse_ome(const char *text, int64_t samples, page_axes *axes, calibration *scale) {
    const char *order = value_of(text, "DimensionOrder"); /* the fastest first */
    for (int place = strnlen(order, 5) == 5 ? 4 : 0; place >= 2; place--)
        for (const struct stack_axis *each = stack_axes; each < stack_axes + STACK_AXES; each++)
            if (tolower((unsigned char)order[place]) == each->letter)
                add_axis(axes, each->letter,
                         count_of(text, each->ome) / (each->letter == 'c' ? samples : 1));
    const double x = length_of(text, "PhysicalSizeX"), y = length_of(text, "PhysicalSizeY");
    if (x == 0 || y == 0)
        return;
    const char *unit = value_of(text, "PhysicalSizeXUnit"),
               *z_unit = value_of(text, "PhysicalSizeZUnit");
    calibration along_z;
    *scale = (calibration){.x = 1 / x, .y = 1 / y, .unit = UNIT_NONE};
    name_unit(scale, *unit ? unit : MICROMETRE);
    name_unit(&along_z, *z_unit ? z_unit : MICROMETRE);
    if (strcmp(scale->unit_name, along_z.unit_name) == 0)
        scale->depth = length_of(text, "PhysicalSizeZ");
}

/* The shape must end as the page does. Other programs copy a description that is no longer true. */
static void parse_shaped(const char *text, const layout *page, page_axes *axes,
                         calibration *scale) {
    json_t *object = json_loads(text, 0, NULL), *shape = json_object_get(object, "shape");
    const char *letters = json_string_value(json_object_get(object, "axes"));
    const size_t rank = json_array_size(shape);
    page_axes found = {0};
    double count = 1;
    for (size_t i = 0; i < rank && rank <= BESAG_MAX_AXES; i++) {
        found.shape[i] = json_integer_value(json_array_get(shape, i));
        const int letter =
            letters && strlen(letters) == rank ? tolower((unsigned char)letters[i]) : '?';
        if (i + 2 + (page->samples > 1) < rank) {
            count *= (double)found.shape[i];
            found.letters[found.rank++] = (char)(strchr("tzc", letter) ? letter : '?');
        }
    }
    if (count == (double)page->pages || json_is_true(json_object_get(object, "truncated")))
        *axes = found;
    if (axes->rank == 1 && axes->letters[0] == '?')
        axes->letters[0] = 'z';
    scale->depth = fabs(json_number_value(json_object_get(object, "spacing")));
    const char *unit = json_string_value(json_object_get(object, "unit"));
    name_unit(scale, unit ? unit : "");
    json_decref(object);
}

bool tiff_parse_description(const char *description, const layout *page, page_axes *axes,
                            image *picture, failure *why) {
    *axes = (page_axes){0};
    const char *pixels = strstr(description, "Pixels ");
    if (strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0) {
        picture->dialect = DIALECT_IMAGEJ;
        parse_imagej(description, axes, &picture->scale);
        if (!bytes_copy(&picture->imagej, description, strlen(description), why))
            return false;
    } else if (pixels && strstr(description, "OME") && *value_of(pixels, "DimensionOrder")) {
        picture->dialect = DIALECT_OME;
        parse_ome(pixels, page->samples, axes, &picture->scale);
    } else if (description[0] == '{') {
        parse_shaped(description, page, axes, &picture->scale);
    }
    if (axes->rank == 0)
        add_axis(axes, 'z', page->pages);
    return true;
}

static int64_t size_along(const image *picture, char letter) {
    const int axis = image_axis(picture, letter);
    return axis < 0 ? 1 : picture->pixels.shape[axis];
}

/* The number of axes that run over pages. */
static int page_rank(const layout *page) {
    return page->row_axis - page->planar;
}

/* Whether the pages are yx or yxs, and their axes are among tzc and longer than one. */
static bool is_hyperstack(const image *picture, const layout *page) {
    const int rank = page_rank(page);
    if (rank < 0 || (int)strspn(picture->axes, "tzc") != rank)
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (picture->pixels.shape[axis] == 1)
            return false;
    return strcmp(picture->axes + rank, page->samples > 1 ? "yxs" : "yx") == 0;
}

static bool suits_imagej(const image *picture, const layout *page) {
    const char *order = "tzc";
    for (int axis = 0; order && axis < page_rank(page); axis++)
        order = strchr(order, picture->axes[axis]);
    const besag_type type = picture->pixels.type;
    return order && (page->samples > 1
                         ? page->samples == 3 && type == BESAG_UINT8
                         : white_of_type(type) > 0 || type == BESAG_INT16 || type == BESAG_FLOAT32);
}

static bool is_rewritten(const char *line) {
    static const char *const keys[] = {"ImageJ=",   "images=",     "frames=",  "slices=",
                                       "channels=", "hyperstack=", "spacing=", "unit="};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strncmp(line, keys[i], strlen(keys[i])) == 0)
            return true;
    return false;
}

static void describe_for_imagej(FILE *out, const image *picture, const layout *page) {
    fprintf(out, "ImageJ=1.11a\nimages=%" PRId64 "\n", page->pages);
    for (int i = STACK_AXES - 1; i >= 0; i--)
        if (size_along(picture, stack_axes[i].letter) > 1)
            fprintf(out, "%s=%" PRId64 "\n", stack_axes[i].imagej,
                    size_along(picture, stack_axes[i].letter));
    if (page->pages > 1)
        fputs("hyperstack=true\n", out);
    if (picture->scale.depth > 0)
        fprintf(out, "spacing=%.15g\n", picture->scale.depth);
    if (picture->scale.unit_name[0])
        fprintf(out, "unit=%s\n", picture->scale.unit_name);
    for (const char *line = (const char *)picture->imagej.data; line && *line;) {
        const int length = (int)strcspn(line, "\n");
        if (!is_rewritten(line))
            fprintf(out, "%.*s\n", length, line);
        line += length + strspn(line + length, "\n");
    }
}

static void describe_for_ome(FILE *out, const image *picture, const layout *page) {
    static const char *const types[] = {
        "uint8", "int8", "uint16", "int16", "uint32", "int32", [BESAG_FLOAT32] = "float", "double"};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
          "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\">"
          "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"XY",
          out);
    for (int axis = page_rank(page) - 1; axis >= 0; axis--)
        fputc(toupper(picture->axes[axis]), out);
    for (int i = STACK_AXES - 1; i >= 0; i--)
        if (image_axis(picture, stack_axes[i].letter) < 0)
            fputc(toupper(stack_axes[i].letter), out);
    const int64_t channels = size_along(picture, 'c');
    fprintf(out,
            "\" Type=\"%s\" SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64
            "\" SizeC=\"%" PRId64 "\" SizeT=\"%" PRId64 "\"",
            types[picture->pixels.type], page->width, page->height, size_along(picture, 'z'),
            channels * page->samples, size_along(picture, 't'));
    const calibration *scale = &picture->scale;
    const double sizes[] = {1 / scale->x, 1 / scale->y, scale->depth};
    for (int i = 0; i < 3 && scale->unit_name[0]; i++)
        if (isnormal(sizes[i]))
            fprintf(out, " PhysicalSize%c=\"%.15g\" PhysicalSize%cUnit=\"%s\"", "XYZ"[i], sizes[i],
                    "XYZ"[i], scale -> unit_name);
    fputc('>', out);
    for (int64_t c = 0; c < channels; c++)
        fprintf(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"/>", c,
                page->samples);
    fprintf(out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
            page->pages);
}

static void describe_shape(FILE *out, const image *picture) {
    json_t *shape = json_array();
    char letters[sizeof picture->axes] = "";
    for (int axis = 0; axis < picture->pixels.rank; axis++) {
        json_array_append_new(shape, json_integer(picture->pixels.shape[axis]));
        letters[axis] = (char)toupper(picture->axes[axis]);
    }
    const calibration *scale = &picture->scale;
    json_t *object =
        json_pack("{so ss* so* so*}", "shape", shape, "axes", letters[0] ? letters : NULL,
                  "spacing", scale->depth > 0 ? json_real(scale->depth) : NULL, "unit",
                  scale->unit_name[0] ? json_string(scale->unit_name) : NULL);
    json_dumpf(object, out, JSON_ENSURE_ASCII);
    json_decref(object);
}

char *tiff_describe(const image *picture) {
    const layout page = image_layout(picture);
    const bool hyperstack = is_hyperstack(picture, &page);
    const besag_type type = picture->pixels.type;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    if (hyperstack && picture->dialect == DIALECT_OME && type != BESAG_UINT64 &&
        type != BESAG_INT64)
        describe_for_ome(out, picture, &page);
    else if (hyperstack && suits_imagej(picture, &page) &&
             (page.pages > 1 || picture->dialect == DIALECT_IMAGEJ))
        describe_for_imagej(out, picture, &page);
    else if (!hyperstack || page.pages > 1 || picture->scale.unit_name[0])
        describe_shape(out, picture);
    fclose(out);
    return text;
}
