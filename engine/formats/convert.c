#include "engine/formats/convert.h"

#include "engine/formats/shuffle.h"

#include <math.h>
#include <string.h>

/* A loop of a fixed length is one that the compiler vectorises at -O2. */
enum { BLOCK = 64 };

enum { BIAS = 32768 };

void gp_image_set_type(gp_image *image, gp_sample_class number, uint32_t bits,
                       const gp_read_options *options) {
    image->dtype = number != GP_SAMPLES_UNSIGNED || bits > 16 ? GP_F32 : bits > 8 ? GP_U16 : GP_U8;
    if (!options->labels)
        return;
    image->dtype = GP_U32;
    image->kind = GP_KIND_LABELS;
    image->per = image->shape.z > 1 ? options->per : GP_PER_PLANE;
    image->rgb = image->opaque_rgba = false;
}

bool gp_samples_are(gp_sample_class number, uint32_t bits, gp_dtype dtype) {
    return bits == 8 * gp_dtype_bytes(dtype) &&
           number == (dtype == GP_F32 ? GP_SAMPLES_FLOAT : GP_SAMPLES_UNSIGNED);
}

void gp_warn_of_changed_values(const gp_log *log, const char *path, const char *stored_dtype,
                               gp_sample_class number) {
    gp_log_say(log, GP_LOG_WARNING,
               "%s: some %s values change on their way to float32, which keeps about 7 digits%s",
               path, stored_dtype,
               number == GP_SAMPLES_FLOAT ? ""
                                          : "; if they are labels, load them with `kind: labels`");
}

/* Conversions that cannot change a value. */
#define DEFINE_COPY(name, from_type, to_type, bias)                                                \
    static void name(const void *restrict row, size_t stride, size_t count, void *restrict out) {  \
        const from_type *from = row;                                                               \
        to_type *to = out; /* NOLINT(bugprone-macro-parentheses): it is a type */                  \
        size_t i = 0;                                                                              \
        for (; stride == 1 && i + BLOCK <= count; i += BLOCK)                                      \
            for (size_t j = 0; j < BLOCK; j++)                                                     \
                to[i + j] = from[i + j] - (bias);                                                  \
        _Pragma("GCC unroll 4") for (; i < count; i++) to[i] = from[i * stride] - (bias);          \
    }
DEFINE_COPY(widen8, uint8_t, uint32_t, 0)
DEFINE_COPY(widen16, uint16_t, uint32_t, 0)
DEFINE_COPY(float_from_int8, int8_t, float, 0)
DEFINE_COPY(float_from_int16, int16_t, float, 0)
DEFINE_COPY(float_from_biased, uint16_t, float, BIAS)

typedef void (*copier)(const void *row, size_t stride, size_t count, void *out);

static copier exact_copier(const gp_conversion *conversion) {
    uint32_t bits = conversion->bits;
    if (bits != 8 && bits != 16)
        return NULL;
    if (conversion->number == GP_SAMPLES_UNSIGNED)
        return bits == 8 ? widen8 : widen16;
    if (conversion->number != GP_SAMPLES_SIGNED || conversion->dtype != GP_F32)
        return NULL;
    if (conversion->biased)
        return float_from_biased;
    return bits == 8 ? float_from_int8 : float_from_int16;
}

static void load_words(uint32_t bits, const uint8_t *row, size_t first, size_t stride, size_t count,
                       uint64_t *words) {
    const void *aligned = row;
    for (size_t i = 0, at = first; i < count; i++, at += stride) {
        if (bits == 64) {
            words[i] = ((const uint64_t *)aligned)[at];
        } else if (bits == 32) {
            words[i] = ((const uint32_t *)aligned)[at];
        } else if (bits == 16) {
            words[i] = ((const uint16_t *)aligned)[at];
        } else {
            size_t end = (at + 1) * bits;
            uint64_t word = 0;
            for (size_t byte = at * bits / 8; byte < (end + 7) / 8; byte++)
                word = word << 8 | row[byte];
            words[i] = word >> (-end & 7) & (((uint64_t)1 << bits) - 1);
        }
    }
}

/* The floats of 16 and 24 bits. */
static double short_float(uint64_t word, int exponent_bits, int fraction_bits) {
    int top = (1 << exponent_bits) - 1, exponent = (int)(word >> fraction_bits) & top;
    uint64_t fraction = word & ((1U << fraction_bits) - 1);
    double value = fraction ? NAN : INFINITY;
    if (exponent < top) {
        uint64_t scale_bits = (uint64_t)(1023 + GP_MAX(exponent, 1) - top / 2 - fraction_bits)
                              << 52;
        memcpy(&value, &scale_bits, sizeof value);
        value *= (double)(fraction | (uint64_t)(exponent > 0) << fraction_bits);
    }
    return word >> (exponent_bits + fraction_bits) ? -value : value;
}

static double float_value(uint64_t word, uint32_t bits) {
    if (bits == 64) {
        double value;
        memcpy(&value, &word, sizeof value);
        return value;
    }
    if (bits == 32) {
        uint32_t low = (uint32_t)word;
        float value;
        memcpy(&value, &low, sizeof value);
        return value;
    }
    return bits == 16 ? short_float(word, 5, 10) : short_float(word, 7, 16);
}

static int64_t signed_value(uint64_t word, uint32_t bits) {
    return (int64_t)(word << (64 - bits)) >> (64 - bits);
}

/* An integer is exact in float32 if its set bits span no more than 24. */
static bool fits_float(uint64_t magnitude) {
    return magnitude >> 24 == 0 || magnitude >> __builtin_ctzll(magnitude) >> 24 == 0;
}

static void store_floats(gp_conversion *conversion, const uint64_t *words, size_t count,
                         float *out) {
    uint32_t bits = conversion->bits;
    bool exact = true;
    for (size_t i = 0; i < count; i++) {
        if (conversion->number == GP_SAMPLES_FLOAT) {
            double value = float_value(words[i], bits);
            out[i] = (float)value;
            exact &= out[i] == value || isnan(value);
        } else if (conversion->number == GP_SAMPLES_SIGNED) {
            int64_t value = signed_value(words[i], bits);
            out[i] = (float)value;
            exact &= fits_float(value < 0 ? -(uint64_t)value : (uint64_t)value);
        } else {
            out[i] = (float)words[i];
            exact &= fits_float(words[i]);
        }
    }
    conversion->changed |= !exact;
}

static bool store_labels(const gp_conversion *conversion, const uint64_t *words, size_t count,
                         uint32_t *out, gp_error *error) {
    for (size_t i = 0; i < count; i++) {
        double value = conversion->number == GP_SAMPLES_FLOAT
                           ? float_value(words[i], conversion->bits)
                       : conversion->number == GP_SAMPLES_SIGNED
                           ? (double)signed_value(words[i], conversion->bits)
                           : (double)words[i];
        if (!(value >= 0 && value <= UINT32_MAX) || (uint32_t)value != value)
            return gp_fail(error, GP_INVALID,
                           "the value %.10g is no label: labels are whole numbers from 0 to %u; "
                           "load the file with `kind: image`",
                           value, UINT32_MAX);
        out[i] = (uint32_t)value;
    }
    return true;
}

/* Most 32-bit integers are small and not negative: then they are labels and floats as they are. */
static bool convert_small(const uint32_t *restrict words, gp_dtype dtype, void *restrict out) {
    uint32_t all = 0;
    for (size_t i = 0; i < BLOCK; i++)
        all |= words[i];
    if (all >> 24)
        return false;
    if (dtype == GP_U32)
        memcpy(out, words, BLOCK * sizeof *words);
    else
        for (size_t i = 0; i < BLOCK; i++)
            ((float *)out)[i] = (float)(int32_t)words[i];
    return true;
}

bool gp_samples_convert(gp_conversion *conversion, const uint8_t *row, size_t sample, size_t count,
                        void *out, gp_error *error) {
    if (gp_samples_are(conversion->number, conversion->bits, conversion->dtype)) {
        size_t width = conversion->bits / 8;
        gp_pack_samples(out, row + sample * width, count, width, conversion->stride * width, false);
        return true;
    }
    copier copy = exact_copier(conversion);
    if (copy) {
        copy(row + sample * (conversion->bits / 8), conversion->stride, count, out);
        return true;
    }
    uint64_t words[BLOCK];
    bool integers32 =
        conversion->bits == 32 && conversion->number != GP_SAMPLES_FLOAT && conversion->stride == 1;
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t block = GP_MIN(count - done, (size_t)BLOCK);
        if (integers32 && block == BLOCK &&
            convert_small((const uint32_t *)(const void *)row + sample + done, conversion->dtype,
                          (uint32_t *)out + done))
            continue;
        load_words(conversion->bits, row, sample + done * conversion->stride, conversion->stride,
                   block, words);
        for (size_t i = 0; conversion->biased && i < block; i++)
            words[i] ^= BIAS;
        if (conversion->dtype == GP_U8)
            for (size_t i = 0; i < block; i++)
                ((uint8_t *)out)[done + i] = (uint8_t)words[i];
        else if (conversion->dtype == GP_U16)
            for (size_t i = 0; i < block; i++)
                ((uint16_t *)out)[done + i] = (uint16_t)words[i];
        else if (conversion->dtype == GP_F32)
            store_floats(conversion, words, block, (float *)out + done);
        else if (!store_labels(conversion, words, block, (uint32_t *)out + done, error))
            return false;
    }
    return true;
}
