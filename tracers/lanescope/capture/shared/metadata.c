#define _GNU_SOURCE
#include "metadata.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"

static void put(struct ls_metadata *record, const char *text, size_t size) {
    if (record->failed || !size)
        return;
    if (record->size + size > record->capacity) {
        size_t capacity = 2 * (record->size + size) + 256;
        char *larger = realloc(record->text, capacity);
        if (!larger) {
            record->failed = true;
            return;
        }
        record->text = larger;
        record->capacity = capacity;
    }
    memcpy(record->text + record->size, text, size);
    record->size += size;
}

static void put_key(struct ls_metadata *record, const char *key) {
    put(record, record->size ? ",\"" : "{\"", 2);
    put(record, key, strlen(key));
    put(record, "\":", 2);
}

static void put_hex(struct ls_metadata *record, unsigned char byte) {
    static const char digits[] = "0123456789abcdef";
    put(record, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
}

struct ls_metadata ls_metadata_begin(const char *kind, ls_id id) {
    struct ls_metadata record = {0};
    ls_metadata_text(&record, "fact", kind);
    ls_metadata_int(&record, "id", id);
    return record;
}

void ls_metadata_int(struct ls_metadata *record, const char *key, int64_t value) {
    char digits[24];
    put_key(record, key);
    put(record, digits, (size_t)snprintf(digits, sizeof digits, "%" PRId64, value));
}

void ls_metadata_text(struct ls_metadata *record, const char *key, const char *value) {
    if (!value)
        return;
    put_key(record, key);
    put(record, "\"", 1);
    for (; *value; value++) {
        if ((unsigned char)*value < ' ' || *value == '"' || *value == '\\') {
            put(record, "\\u00", 4);
            put_hex(record, (unsigned char)*value);
        } else {
            put(record, value, 1);
        }
    }
    put(record, "\"", 1);
}

void ls_metadata_bytes(struct ls_metadata *record, const char *key, const void *value,
                       size_t size) {
    put_key(record, key);
    put(record, "\"", 1);
    for (size_t i = 0; i < size; i++)
        put_hex(record, ((const unsigned char *)value)[i]);
    put(record, "\"", 1);
}

void ls_metadata_end(struct ls_metadata *record) {
    put(record, "}\n", 2);
    if (!record->failed)
        ls_log_text(record->text, record->size);
    free(record->text);
}

static void log_text(const char *kind, ls_id id, const char *key, const char *text) {
    struct ls_metadata record = ls_metadata_begin(kind, id);
    ls_metadata_text(&record, key, text);
    ls_metadata_end(&record);
}

ls_id ls_name(const char *text) {
    static struct ls_map names;
    uint64_t key = ls_key_of(text, strlen(text));
    pthread_mutex_lock(&ls_lock);
    ls_id id = (ls_id)(uintptr_t)ls_map_get(&names, key);
    bool is_new = !id;
    if (is_new) {
        id = ls_new_id();
        ls_map_put(&names, key, (void *)(uintptr_t)id);
    }
    pthread_mutex_unlock(&ls_lock);
    if (is_new)
        log_text("name", id, "text", text);
    return id;
}

void ls_log_tracer(void) {
    log_text("tracer", 0, "program", program_invocation_short_name);
    char *executable = realpath("/proc/self/exe", NULL);
    log_text("tracer", 0, "executable", executable);
    free(executable);
}

void ls_log_pointer(ls_id buffer, const void *address, uint64_t size, bool host_visible) {
    struct ls_metadata record = ls_metadata_begin("buffer", buffer);
    ls_metadata_int(&record, "size", (int64_t)size);
    ls_metadata_text(&record, "kind", "pointer");
    ls_metadata_int(&record, "address", (intptr_t)address);
    ls_metadata_int(&record, "host_visible", host_visible);
    ls_metadata_end(&record);
}

void ls_log_constant(ls_id program, uint32_t index, const void *value, size_t size) {
    struct ls_metadata record = ls_metadata_begin("constant", program);
    ls_metadata_int(&record, "index", index);
    ls_metadata_bytes(&record, "value", value, size);
    ls_metadata_end(&record);
}

void ls_log_binary(ls_id program, const void *binary, size_t size) {
    struct ls_hash hash = ls_hash(binary, size);
    struct ls_metadata record = ls_metadata_begin("binary", program);
    ls_metadata_bytes(&record, "hash", &hash, sizeof hash);
    ls_metadata_end(&record);
}

/* The libraries on the stack tell whose cache it came from. */
void ls_log_binary_loaded(ls_id program, const void *binary, size_t size) {
    ls_log_binary(program, binary, size);
    void *frames[32];
    int count = backtrace(frames, sizeof frames / sizeof *frames);
    struct ls_metadata names = {0};
    const void *last = NULL;
    for (int i = 0; i < count; i++) {
        Dl_info library;
        if (!dladdr(frames[i], &library) || !library.dli_fname || library.dli_fbase == last)
            continue;
        last = library.dli_fbase;
        put(&names, library.dli_fname, strlen(library.dli_fname));
        put(&names, "\n", 1);
    }
    put(&names, "", 1);
    if (!names.failed)
        log_text("program", program, "loaded_by", names.text);
    free(names.text);
}

void ls_log_capture(ls_id command, const char *skipped) {
    log_text("capture", command, "skipped", skipped);
}

void ls_log_argument(ls_id command, uint32_t index, struct ls_argument argument) {
    struct ls_metadata record = ls_metadata_begin("argument", command);
    ls_metadata_int(&record, "index", index);
    ls_metadata_text(&record, "kind", argument.kind);
    if (argument.value)
        ls_metadata_bytes(&record, "value", argument.value, argument.size);
    if (argument.buffer) {
        ls_metadata_int(&record, "buffer", argument.buffer);
        ls_metadata_int(&record, "offset", (int64_t)argument.offset);
    }
    if (argument.image)
        ls_metadata_int(&record, "image", argument.image);
    ls_metadata_int(&record, "size", (int64_t)argument.size);
    ls_metadata_end(&record);
}

void ls_log_pattern(ls_id command, const void *pattern, size_t size) {
    struct ls_metadata record = ls_metadata_begin("pattern", command);
    ls_metadata_bytes(&record, "value", pattern, size);
    ls_metadata_end(&record);
}

void ls_log_untraced(const char *function) {
    log_text("untraced", 0, "name", function);
}

void ls_problem(const char *kind) {
    log_text("problem", 0, "kind", kind);
}
