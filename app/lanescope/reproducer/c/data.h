/* Reads the launch's files, and compares what it wrote with what is expected. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAME, DIFFERENT, CANNOT_RUN, NOT_COMPARED }; /* the exit status */
/* A byte's kind. The first byte of a number that may differ has its size, and these flags. */
enum { PADDING, EXACT, SIZE = 15, INTEGER = 16, UNBOUNDED = 32 };
enum { MOST_SHOWN = 8 };

struct file {
    char *data; /* with a 0 after it */
    size_t size;
};

/* In the API's own numbers. */
struct image {
    uint32_t kind, format[6];
    size_t sizes[4];   /* width, height, depth and layers */
    size_t region[3];  /* all of it */
    size_t pitches[2]; /* of its rows and its slices, in its data */
};

/* How to read a memory that the kernel has only as an image. */
struct texels {
    int is_unsigned;
    size_t strides[3]; /* along each coordinate that it has */
};

static struct texels texels[MEMORIES + 1];
static struct image images[MEMORIES + 1]; /* of the memories that are images */
static char *addresses[MEMORIES + 1];     /* on the device, of those that have one */
static int left_out;                      /* memories that are not compared whole */
static size_t unjudged;                   /* values that differ, and whose error has no bound */

static inline struct file read_file(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream || fseek(stream, 0, SEEK_END)) {
        perror(path);
        exit(CANNOT_RUN);
    }
    struct file file = {.size = (size_t)ftell(stream)};
    file.data = calloc(file.size + 1, 1);
    rewind(stream);
    if (!file.data || fread(file.data, 1, file.size, stream) != file.size) {
        perror(path);
        exit(CANNOT_RUN);
    }
    fclose(stream);
    return file;
}

/* data/NUMBER.PART. If it holds pointers, data/NUMBER.PART.pointers has three numbers for each:
 * where it lies, the memory that it points into, and how far in. */
static inline struct file read_data(int number, const char *part) {
    char path[64];
    snprintf(path, sizeof path, "data/%d.%s", number, part);
    struct file file = read_file(path);
    FILE *pointers = fopen(strcat(path, ".pointers"), "r");
    if (pointers) {
        for (size_t at, memory, offset; fscanf(pointers, "%zu%zu%zu", &at, &memory, &offset) == 3;)
            memcpy(file.data + at, &(char *){addresses[memory] + offset}, sizeof(char *));
        fclose(pointers);
    }
    return file;
}

static inline uint64_t unsigned_at(const char *at, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    return bits;
}

static inline long long integer_at(const char *at, size_t size) {
    return (int64_t)(unsigned_at(at, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline double float_at(const char *at, size_t size) {
    union {
        double of8;
        float of4;
        uint16_t of2;
    } value;
    memcpy(&value, at, size);
    if (size != 2)
        return size == 8 ? value.of8 : value.of4;
    int exponent = value.of2 >> 10 & 31, fraction = value.of2 & 1023;
    double half = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        half = fraction ? NAN : INFINITY;
    return value.of2 >> 15 ? -half : half;
}

static inline long long number_at(const char *at, size_t size, int memory) {
    return texels[memory].is_unsigned ? (long long)unsigned_at(at, size) : integer_at(at, size);
}

/* Such as out[7], or frame(3, 5).g */
static inline void print_name(int memory, size_t at, size_t element_size) {
    const size_t *strides = texels[memory].strides;
    fputs(read_data(memory, "name").data, stdout);
    if (!strides[0]) {
        printf("[%zu]", at / element_size);
        return;
    }
    for (int axis = 0; axis < 3 && strides[axis]; axis++) {
        size_t within = axis < 2 && strides[axis + 1] ? at % strides[axis + 1] : at;
        printf("%s%zu", axis ? ", " : "(", within / strides[axis]);
    }
    const char *channel = read_data(memory, "channels").data;
    for (size_t skipped = at % strides[0] / element_size; skipped; skipped--)
        channel += strlen(channel) + 1;
    printf(").%s", channel);
}

/* An integer may wrap round, but an image's channel may not. */
static inline uint64_t steps_apart(long long a, long long b, size_t size, int memory) {
    uint64_t up = (uint64_t)a - (uint64_t)b, down = -up;
    if (texels[memory].strides[0])
        return a < b ? down : up;
    uint64_t mask = UINT64_MAX >> (64 - 8 * size);
    return (up & mask) < (down & mask) ? up & mask : down & mask;
}

/* Counts the values that are wrong. Each may differ by the one at its place in `tolerance`. */
static inline size_t compare(int memory, const char *got, size_t element_size) {
    struct file expected = read_data(memory, "expected"), kinds = read_data(memory, "kinds");
    const char *tolerance = read_data(memory, "tolerance").data;
    size_t wrong = 0;
    for (size_t at = 0, size; at < expected.size; at += size) {
        int kind = (unsigned char)kinds.data[at];
        size = kind > EXACT ? (size_t)(kind & SIZE) : 1;
        if (kind == PADDING || !memcmp(got + at, expected.data + at, size))
            continue;
        if (kind == EXACT) { /* The whole element is told. */
            at -= at % element_size;
            size = expected.size - at < element_size ? expected.size - at : element_size;
        }
        char told[128];
        if (kind == EXACT || kind & INTEGER) {
            long long a = number_at(got + at, size, memory);
            long long b = number_at(expected.data + at, size, memory);
            unsigned long long steps = kind == EXACT ? 0 : unsigned_at(tolerance + at, size);
            if (steps_apart(a, b, size, memory) <= steps)
                continue;
            int length = snprintf(told, sizeof told, "%lld, and should be %lld", a, b);
            if (steps)
                snprintf(told + length, sizeof told - length, " +- %llu", steps);
        } else {
            double a = float_at(got + at, size), b = float_at(expected.data + at, size);
            double allowed = float_at(tolerance + at, size);
            if (fabs(a - b) <= allowed || (isnan(a) && isnan(b)))
                continue;
            snprintf(told, sizeof told, "%.9g, and should be %.9g +- %.2g", a, b, allowed);
        }
        if ((kind & UNBOUNDED ? unjudged++ : wrong++) < MOST_SHOWN) {
            print_name(memory, at, element_size);
            printf(" is %s%s\n", told, kind & UNBOUNDED ? ", unless rounding explains it" : "");
        }
    }
    return wrong;
}

static inline void leave_out(int memory) {
    printf("%s is not compared: see README.txt\n", read_data(memory, "name").data);
    left_out++;
}

static inline int conclude(size_t wrong) {
    if (wrong)
        printf("FAIL: %zu %s\n", wrong, wrong == 1 ? "value differs" : "values differ");
    else if (unjudged)
        printf("NOT COMPARED: %zu %s, and no bound says whether rounding explains that\n", unjudged,
               unjudged == 1 ? "value differs" : "values differ");
    else
        puts(left_out ? "PASS, in what was compared" : "PASS");
    return wrong ? DIFFERENT : unjudged ? NOT_COMPARED : SAME;
}

static inline void check(int status, const char *call) {
    if (status) {
        fprintf(stderr, "%.*s failed with error %d (%#x)\n", (int)strcspn(call, "("), call, status,
                (unsigned)status);
        exit(CANNOT_RUN);
    }
}

#define CHECK(call) check((int)(call), #call)
