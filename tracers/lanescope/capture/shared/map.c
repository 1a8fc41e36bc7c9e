#include "map.h"

#include <stdlib.h>
#include <string.h>

/* A bijection in which every input bit moves every output bit. */
static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

static uint64_t word_at(const void *data, size_t size, size_t at) {
    uint64_t word = 0;
    if (size - at >= 8)
        memcpy(&word, (const char *)data + at, 8);
    else
        memcpy(&word, (const char *)data + at, size - at);
    return word;
}

/* Each word is scrambled with its place and apart from the others, so that their work overlaps. */
static uint64_t sum_words(const void *data, size_t size, uint64_t odd) {
    uint64_t sum = size * odd;
    for (size_t at = 0; at < size; at += 8)
        sum += scramble(word_at(data, size, at) + (at + 1) * odd);
    return sum;
}

uint64_t ls_key_of(const void *data, size_t size) {
    return sum_words(data, size, 0x9e3779b97f4a7c15u) | 1;
}

struct ls_hash ls_hash(const void *data, size_t size) {
    return (struct ls_hash){sum_words(data, size, 0xd1b54a32d192ed03u),
                            sum_words(data, size, 0x8cb92ba72f3d8dd7u)};
}

static size_t home(const struct ls_map *map, uint64_t key) {
    return scramble(key) & (map->capacity - 1);
}

/* The key's slot, or the free one that it would take. */
static struct ls_slot *find_slot(const struct ls_map *map, uint64_t key) {
    size_t at = home(map, key);
    while (map->slots[at].key && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

void *ls_map_get(const struct ls_map *map, uint64_t key) {
    return map->count ? find_slot(map, key)->value : NULL;
}

static bool double_map(struct ls_map *map) {
    size_t capacity = map->capacity ? 2 * map->capacity : 64;
    struct ls_map larger = {.capacity = capacity, .count = map->count};
    if (!(larger.slots = calloc(larger.capacity, sizeof *larger.slots)))
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *find_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool ls_map_put(struct ls_map *map, uint64_t key, void *value) {
    if (!key || (2 * map->count >= map->capacity && !double_map(map)))
        return false;
    struct ls_slot *slot = find_slot(map, key);
    map->count += !slot->key;
    *slot = (struct ls_slot){key, value};
    return true;
}

void *ls_map_take(struct ls_map *map, uint64_t key) {
    struct ls_slot *slot = map->count ? find_slot(map, key) : NULL;
    if (!slot || !slot->key)
        return NULL;
    void *value = slot->value;
    /* Close the gap, so that no key is cut off from its home slot. */
    size_t mask = map->capacity - 1, gap = (size_t)(slot - map->slots);
    for (size_t at = (gap + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        if (((at - home(map, map->slots[at].key)) & mask) >= ((at - gap) & mask)) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap] = (struct ls_slot){0};
    map->count--;
    return value;
}

/* How many ranges start at or before the address. */
static size_t rank(const struct ls_ranges *ranges, uintptr_t address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct ls_range *ls_ranges_find(const struct ls_ranges *ranges, const void *address) {
    size_t before = rank(ranges, (uintptr_t)address);
    const struct ls_range *range = before ? &ranges->items[before - 1] : NULL;
    return range && (uintptr_t)address - range->start < range->size ? range : NULL;
}

bool ls_ranges_add(struct ls_ranges *ranges, const void *start, size_t size, void *value) {
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 16;
        struct ls_range *larger = realloc(ranges->items, capacity * sizeof *larger);
        if (!larger)
            return false;
        ranges->items = larger;
        ranges->capacity = capacity;
    }
    size_t at = rank(ranges, (uintptr_t)start);
    struct ls_range *place = &ranges->items[at];
    memmove(place + 1, place, (ranges->count++ - at) * sizeof *place);
    *place = (struct ls_range){(uintptr_t)start, size, value};
    return true;
}

void *ls_ranges_take(struct ls_ranges *ranges, const void *address) {
    const struct ls_range *found = ls_ranges_find(ranges, address);
    if (!found)
        return NULL;
    size_t at = (size_t)(found - ranges->items);
    void *value = found->value;
    memmove(&ranges->items[at], found + 1, (--ranges->count - at) * sizeof *found);
    return value;
}
