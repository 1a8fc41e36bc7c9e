#define _GNU_SOURCE
#include "fact.h"

#include <inttypes.h>
#include <pthread.h>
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

void ls_problem(const char *message) {
    struct ls_fact fact = ls_fact_begin("problem", 0);
    ls_fact_text(&fact, "message", message);
    ls_fact_end(&fact);
}

ls_id ls_name(const char *text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct ls_map names; /* by hash */
    uint64_t key = ls_hash(text, strlen(text)).low | 1;
    pthread_mutex_lock(&lock);
    ls_id id = (ls_id)(uintptr_t)ls_map_get(&names, key);
    if (!id) {
        id = ls_new_id();
        ls_map_put(&names, key, (void *)(uintptr_t)id);
        struct ls_fact fact = ls_fact_begin("name", id);
        ls_fact_text(&fact, "text", text);
        ls_fact_end(&fact);
    }
    pthread_mutex_unlock(&lock);
    return id;
}
