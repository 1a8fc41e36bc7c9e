#define _GNU_SOURCE
#include "fact.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"

static void put(struct ls_fact *fact, const char *text, size_t size) {
    if (fact->failed)
        return;
    if (fact->size + size > fact->capacity) {
        size_t capacity = 2 * (fact->size + size) + 256;
        char *larger = realloc(fact->text, capacity);
        if (!larger) {
            fact->failed = true;
            return;
        }
        fact->text = larger;
        fact->capacity = capacity;
    }
    memcpy(fact->text + fact->size, text, size);
    fact->size += size;
}

static void put_key(struct ls_fact *fact, const char *key) {
    put(fact, fact->size ? ",\"" : "{\"", 2);
    put(fact, key, strlen(key));
    put(fact, "\":", 2);
}

static void put_hex(struct ls_fact *fact, unsigned char byte) {
    static const char digits[] = "0123456789abcdef";
    put(fact, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
}

struct ls_fact ls_fact_begin(const char *kind, ls_id id) {
    struct ls_fact fact = {0};
    ls_fact_text(&fact, "fact", kind);
    ls_fact_int(&fact, "id", id);
    return fact;
}

void ls_fact_int(struct ls_fact *fact, const char *key, int64_t value) {
    char digits[24];
    put_key(fact, key);
    put(fact, digits, (size_t)snprintf(digits, sizeof digits, "%" PRId64, value));
}

void ls_fact_text(struct ls_fact *fact, const char *key, const char *value) {
    if (!value)
        return;
    put_key(fact, key);
    put(fact, "\"", 1);
    for (; *value; value++) {
        if ((unsigned char)*value < ' ' || *value == '"' || *value == '\\') {
            put(fact, "\\u00", 4);
            put_hex(fact, (unsigned char)*value);
        } else {
            put(fact, value, 1);
        }
    }
    put(fact, "\"", 1);
}

void ls_fact_bytes(struct ls_fact *fact, const char *key, const void *value, size_t size) {
    put_key(fact, key);
    put(fact, "\"", 1);
    for (size_t i = 0; i < size; i++)
        put_hex(fact, ((const unsigned char *)value)[i]);
    put(fact, "\"", 1);
}

void ls_fact_end(struct ls_fact *fact) {
    put(fact, "}\n", 2);
    if (!fact->failed)
        ls_log_text(fact->text, fact->size);
    free(fact->text);
}

static void log_text(const char *kind, ls_id id, const char *key, const char *text) {
    struct ls_fact fact = ls_fact_begin(kind, id);
    ls_fact_text(&fact, key, text);
    ls_fact_end(&fact);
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

void ls_log_tracer(void) { log_text("tracer", 0, "program", program_invocation_short_name); }

void ls_log_pointer(ls_id buffer, uint64_t size, bool host_visible) {
    struct ls_fact fact = ls_fact_begin("buffer", buffer);
    ls_fact_int(&fact, "size", (int64_t)size);
    ls_fact_text(&fact, "kind", "pointer");
    ls_fact_int(&fact, "host_visible", host_visible);
    ls_fact_end(&fact);
}

void ls_log_constant(ls_id program, uint32_t index, const void *value, size_t size) {
    struct ls_fact fact = ls_fact_begin("constant", program);
    ls_fact_int(&fact, "index", index);
    ls_fact_bytes(&fact, "value", value, size);
    ls_fact_end(&fact);
}

void ls_log_capture(ls_id command, const char *skipped) {
    log_text("capture", command, "skipped", skipped);
}

void ls_log_argument(ls_id command, uint32_t index, struct ls_argument argument) {
    struct ls_fact fact = ls_fact_begin("argument", command);
    ls_fact_int(&fact, "index", index);
    ls_fact_text(&fact, "kind", argument.kind);
    if (argument.value)
        ls_fact_bytes(&fact, "value", argument.value, argument.size);
    if (argument.buffer) {
        ls_fact_int(&fact, "buffer", argument.buffer);
        ls_fact_int(&fact, "offset", (int64_t)argument.offset);
    }
    ls_fact_int(&fact, "size", (int64_t)argument.size);
    ls_fact_end(&fact);
}

void ls_log_pattern(ls_id command, const void *pattern, size_t size) {
    struct ls_fact fact = ls_fact_begin("pattern", command);
    ls_fact_bytes(&fact, "value", pattern, size);
    ls_fact_end(&fact);
}

void ls_log_untraced(const char *function) { log_text("untraced", 0, "name", function); }

void ls_problem(const char *message) { log_text("problem", 0, "message", message); }
