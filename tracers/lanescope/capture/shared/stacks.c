#define _GNU_SOURCE
#include "stacks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"
#include "metadata.h"

pthread_mutex_t ls_stacks_lock = PTHREAD_MUTEX_INITIALIZER;
static bool wanted;

static void lock(void) {
    pthread_mutex_lock(&ls_stacks_lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&ls_stacks_lock);
}

void ls_stacks_start(void) {
    const char *setting = getenv("LANESCOPE_STACKS");
    if (setting && !strcmp(setting, "0"))
        return;
    ls_python_find();
    pthread_atfork(lock, unlock, unlock);
    __atomic_store_n(&wanted, true, __ATOMIC_RELEASE);
}

static ls_id logged_once(const ls_id *frames, size_t size) {
    static struct ls_map stacks;
    uint64_t key = ls_key_of(frames, size);
    ls_id id = (ls_id)(uintptr_t)ls_map_get(&stacks, key);
    if (id)
        return id;
    id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("stack", id);
    ls_metadata_bytes(&record, "frames", frames, size);
    ls_metadata_end(&record);
    ls_map_put(&stacks, key, (void *)(uintptr_t)id);
    return id;
}

ls_id ls_stack(void) {
    static ls_id frames[2 * LS_DEEPEST], last_frames[2 * LS_DEEPEST], last_id;
    static size_t last_size;
    if (!__atomic_load_n(&wanted, __ATOMIC_ACQUIRE))
        return 0;
    int saved_errno = errno;
    lock();
    size_t count = ls_native_frames(frames);
    size_t size = (count + ls_python_frames(frames + count)) * sizeof *frames;
    if (size != last_size || memcmp(frames, last_frames, size) != 0) {
        last_id = logged_once(frames, size);
        memcpy(last_frames, frames, last_size = size);
    }
    ls_id id = last_id;
    unlock();
    errno = saved_errno;
    return id;
}
