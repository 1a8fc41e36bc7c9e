/* Look-ups by handle and by address. Both start zeroed, and the caller does the locking. */
#ifndef LANESCOPE_MAP_H
#define LANESCOPE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LS_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* From a key other than 0 to a value other than NULL. Free slots have key 0. */
struct ls_map {
    struct ls_slot {
        uint64_t key;
        void *value;
    } *slots;
    size_t capacity, count;
};

void *ls_map_get(const struct ls_map *map, uint64_t key);
/* Replaces any earlier value. False when out of memory. */
bool ls_map_put(struct ls_map *map, uint64_t key, void *value);
/* Removes the key, and returns its value or NULL. */
void *ls_map_take(struct ls_map *map, uint64_t key);

/* Address ranges that do not overlap, for pointers into the middle of an allocation. */
struct ls_ranges {
    struct ls_range {
        uintptr_t start;
        size_t size;
        void *value;
    } *items;
    size_t capacity, count;
};

/* The result is valid until the next change. */
const struct ls_range *ls_ranges_find(const struct ls_ranges *ranges, const void *address);
bool ls_ranges_add(struct ls_ranges *ranges, const void *start, size_t size, void *value);
/* Removes the range that holds the address, and returns its value or NULL. */
void *ls_ranges_take(struct ls_ranges *ranges, const void *address);

struct ls_hash {
    uint64_t low, high;
};

/* Tells contents apart; not proof against someone who looks for a collision. */
struct ls_hash ls_hash(const void *data, size_t size);
/* A map's key that stands for the contents, at half the cost. */
uint64_t ls_key_of(const void *data, size_t size);

#endif
