/* The blocks' layouts are those of ggml-common.h. */
#include "harness/synth/noise.h"

#include <glib.h>
#include <math.h>
#include <string.h>

typedef struct {
    double rms;    /* of a block's values when its scale is 1 */
    size_t scale;  /* where the f16 scale lies */
    double centre; /* if not 0, the next f16 is this times the scale, and makes the mean 0 */
    size_t sub, sub_bytes; /* the sub-blocks' scales, which are all set to SUB_SCALES */
} Block;

/* Packed in six bits, this gives four sub-blocks a scale and a minimum of 17 and four of 1, for a
 * root mean square of 12. */
enum { SUB_SCALES = 0x11 };

static const Block blocks[TYPE_COUNT] = {
    [TYPE_Q4_0] = {.rms = 4.64},
    [TYPE_Q4_1] = {.rms = 4.61, .centre = -7.5},
    [TYPE_Q5_0] = {.rms = 9.25},
    [TYPE_Q5_1] = {.rms = 9.23, .centre = -15.5},
    [TYPE_Q8_0] = {.rms = 73.9},
    [TYPE_Q2_K] = {.rms = 1.12, .scale = 80, .centre = 1.5, .sub_bytes = 16},
    [TYPE_Q3_K] = {.rms = 2.35 * 18.5, .scale = 108},
    [TYPE_Q4_K] = {.rms = 4.61 * 12, .centre = 7.5, .sub = 4, .sub_bytes = 12},
    [TYPE_Q5_K] = {.rms = 9.23 * 12, .centre = 15.5, .sub = 4, .sub_bytes = 12},
    [TYPE_Q6_K] = {.rms = 18.5 * 17, .scale = 208, .sub = 192, .sub_bytes = 16},
    [TYPE_IQ2_XXS] = {.rms = 53.6},
    [TYPE_IQ3_S] = {.rms = 140},
    [TYPE_IQ4_NL] = {.rms = 67.7},
    [TYPE_IQ4_XS] = {.rms = 67.7 * 18.5},
    [TYPE_MXFP4] = {.rms = 5.85},
    /* A float's size is spread over the two octaves above its scale. */
    [TYPE_F32] = {.rms = 2.41},
    [TYPE_F16] = {.rms = 2.41},
    [TYPE_BF16] = {.rms = 2.41},
};

bool noise_supports(TypeId type)
{
    return blocks[type].rms > 0;
}

static uint32_t f32_bits(double value)
{
    float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

/* For values within f16's range. */
static uint32_t f16_bits(double value)
{
    int exponent = MAX(ilogb(value), -14);
    long bits = (exponent + 14L) * 1024 + lround(ldexp(fabs(value), 10 - exponent));
    return (uint32_t)bits | (value < 0 ? 0x8000 : 0);
}

static void put(Noise *noise, size_t offset, size_t bytes, uint32_t mask, uint32_t fixed)
{
    memcpy((char *)noise->mask + offset, &mask, bytes);
    memcpy((char *)noise->fixed + offset, &fixed, bytes);
}

static void put_block(Noise *noise, size_t start, TypeId type, double scale)
{
    const Block *block = &blocks[type];
    for (size_t i = 0; i < block->sub_bytes; i++)
        put(noise, start + block->sub + i, 1, 0, SUB_SCALES);
    if (type == TYPE_F32) {
        put(noise, start, 4, 0x80ffffff, f32_bits(scale));
    } else if (type == TYPE_BF16) {
        put(noise, start, 2, 0x80ff, f32_bits(scale) >> 16);
    } else if (type == TYPE_F16) {
        put(noise, start, 2, 0x87ff, f16_bits(scale));
    } else if (type == TYPE_MXFP4) {
        put(noise, start, 1, 0, (uint32_t)(128 + lround(log2(scale))));
    } else if (block->centre) {
        put(noise, start + block->scale, 2, 0, f16_bits(scale));
        put(noise, start + block->scale + 2, 2, 0, f16_bits(scale * block->centre));
    } else {
        /* The quants' mean is not quite 0, which a random sign cancels. Left in, it would pull
         * every token's activations the same way, and a router to the same experts. */
        put(noise, start + block->scale, 2, 0x8000, f16_bits(scale));
    }
}

void noise_init(Noise *noise, TypeId type, double rms)
{
    size_t block_bytes = tensor_type(type)->block_bytes;
    noise->words = block_bytes;
    memset(noise->mask, 0xff, sizeof noise->mask);
    memset(noise->fixed, 0, sizeof noise->fixed);
    for (size_t i = 0; i < sizeof(uint64_t); i++)
        put_block(noise, i * block_bytes, type, rms / blocks[type].rms);
}

void noise_init_constant(Noise *noise, double value)
{
    noise->words = 1;
    put(noise, 0, sizeof(float), 0, f32_bits(value));
    put(noise, sizeof(float), sizeof(float), 0, f32_bits(value));
}

void noise_fill(const Noise *noise, uint64_t *state, uint64_t *out, size_t bytes)
{
    uint64_t counter = *state;
    size_t words = noise->words;
    for (size_t done = 0; done * sizeof *out < bytes; done += words) {
        for (size_t i = 0; i < words; i++) {
            /* SplitMix64 (Steele, Lea and Flood, 2014). GRand is ten times too slow for a disk. */
            uint64_t z = counter += 0x9e3779b97f4a7c15;
            z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
            z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
            out[done + i] = ((z ^ (z >> 31)) & noise->mask[i]) + noise->fixed[i];
        }
    }
    *state = counter;
}
