#define _GNU_SOURCE
#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "stacks.h"

enum { CELL = 64, BODY = CELL - 4, FIRST_CHUNK = 64 << 10, LARGEST_CHUNK = 1 << 20, VERSION = 2 };

/* The file's first cell. It stays mapped, so that losses can be counted on a full disk. */
struct header {
    char magic[8];
    uint32_t version, pid;
    uint64_t opened_ns, opened_epoch_ns;
    uint64_t dropped;
    uint32_t error;
    uint32_t parent_pid, parent_serial; /* the log whose ids a forked child goes on using */
    char api[11];
    uint8_t exited; /* through exit(), and so not by a signal */
};

_Static_assert(sizeof(struct header) == CELL, "one cell");
_Static_assert(sizeof(struct ls_call) == CELL, "one cell");
_Static_assert(sizeof(struct ls_command) == CELL, "one cell");
_Static_assert(sizeof(struct ls_shape) == CELL, "one cell");
_Static_assert(sizeof(struct ls_stamps) == CELL, "one cell");

pthread_mutex_t ls_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *api;
    char dir[PATH_MAX - 64], path[PATH_MAX];
    struct header *header;
    char *chunk, *ahead; /* the one in use, and the next if it is ready */
    size_t chunk_size, used;
    uint64_t file_size;
    uint32_t pid, serial, parent_pid, parent_serial;
    bool broken;
} file;
static ls_id last_id;
static __thread uint32_t thread_id;
static __thread struct {
    ls_id id;
    uint64_t offset; /* in the file */
} open_call;

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

uint64_t ls_now(void) {
    return read_clock(CLOCK_MONOTONIC_RAW);
}

ls_id ls_new_id(void) {
    return __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
}

const char *ls_log_dir(void) {
    return file.dir;
}

bool ls_file_size_allowed(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY ||
           size <= limit.rlim_cur;
}

/* A process may hold two tracers, or exec itself, so the pid alone does not name a log. */
static int create_file(void) {
    file.pid = (uint32_t)getpid();
    for (file.serial = 0;; file.serial++) {
        snprintf(file.path, sizeof file.path, "%s/%u-%u.log", file.dir, file.pid, file.serial);
        int fd = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

static int write_header(int fd) {
    struct header *header = mmap(NULL, CELL, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED)
        return errno;
    *header = (struct header){
        .magic = {'L', 'A', 'N', 'E', 'S', 'L', 'O', 'G'},
        .version = VERSION,
        .pid = file.pid,
        .opened_ns = ls_now(),
        .opened_epoch_ns = read_clock(CLOCK_REALTIME),
        .parent_pid = file.parent_pid,
        .parent_serial = file.parent_serial,
    };
    strncpy(header->api, file.api, sizeof header->api - 1);
    __atomic_store_n(&file.header, header, __ATOMIC_RELEASE);
    file.used = CELL;
    return 0;
}

static size_t size_of_chunk_at(uint64_t offset) {
    return offset < LARGEST_CHUNK ? offset + FIRST_CHUNK : LARGEST_CHUNK;
}

/* The blocks are reserved first: a store to a mapped hole on a full disk would raise SIGBUS. */
static int map_chunk(int fd, uint64_t offset, char **chunk) {
    size_t size = size_of_chunk_at(offset);
    if (!ls_file_size_allowed(offset + size))
        return EFBIG;
    int error;
    while ((error = posix_fallocate(fd, (off_t)offset, (off_t)size)) == EINTR)
        continue;
    if (error)
        return error;
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (mapped == MAP_FAILED)
        return errno;
#ifdef MADV_POPULATE_WRITE
    madvise(mapped, size, MADV_POPULATE_WRITE); /* one call is cheaper than a fault per page */
#endif
    *chunk = mapped;
    return 0;
}

static void move_to_chunk_ahead(void) {
    if (file.chunk)
        munmap(file.chunk, file.chunk_size);
    file.chunk = file.ahead;
    file.ahead = NULL;
    file.chunk_size = size_of_chunk_at(file.file_size);
    file.used = 0;
    file.file_size += file.chunk_size;
}

/* No descriptor is kept between chunks: programs close those that they do not know. */
static int add_chunk(void) {
    int fd = file.header ? open(file.path, O_RDWR | O_CLOEXEC) : create_file();
    if (fd < 0)
        return errno;
    int error = map_chunk(fd, file.file_size, &file.ahead);
    if (!error)
        move_to_chunk_ahead();
    if (!error && !file.header)
        error = write_header(fd);
    close(fd);
    return error;
}

void ls_log_prepare(void) {
    pthread_mutex_lock(&ls_lock);
    uint64_t offset = file.file_size;
    bool wanted = offset > FIRST_CHUNK && !file.ahead && !file.broken;
    pthread_mutex_unlock(&ls_lock);
    char *chunk = NULL;
    int fd = wanted ? open(file.path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    map_chunk(fd, offset, &chunk); /* An error is met again when the chunk is needed. */
    close(fd);
    pthread_mutex_lock(&ls_lock);
    bool in_time = file.file_size == offset && !file.ahead;
    if (in_time)
        file.ahead = chunk;
    pthread_mutex_unlock(&ls_lock);
    if (chunk && !in_time)
        munmap(chunk, size_of_chunk_at(offset));
}

static void grow(void) {
    int saved_errno = errno, error = 0;
    if (file.ahead)
        move_to_chunk_ahead();
    else
        error = add_chunk();
    if (error) {
        file.broken = true;
        if (file.header)
            file.header->error = (uint32_t)error;
    }
    errno = saved_errno;
}

static void append_locked(uint32_t tag, const void *body) {
    if (file.used == file.chunk_size && !file.broken)
        grow();
    if (file.broken) {
        if (file.header)
            file.header->dropped++;
        return;
    }
    char *cell = file.chunk + file.used;
    memcpy(cell + sizeof tag, body, BODY);
    __atomic_store_n((uint32_t *)cell, tag, __ATOMIC_RELEASE);
    file.used += CELL;
}

void ls_log_cell(enum ls_tag tag, const void *cell) {
    pthread_mutex_lock(&ls_lock);
    append_locked(tag, (const char *)cell + sizeof(uint32_t));
    pthread_mutex_unlock(&ls_lock);
}

static void before_fork(void) {
    pthread_mutex_lock(&ls_lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&ls_lock);
}

static void after_fork_in_child(void) {
    if (file.header) {
        file.parent_pid = file.pid;
        file.parent_serial = file.serial;
        munmap(file.header, CELL);
        munmap(file.chunk, file.chunk_size);
    }
    if (file.ahead)
        munmap(file.ahead, size_of_chunk_at(file.file_size));
    file.header = NULL;
    file.chunk = file.ahead = NULL;
    file.chunk_size = file.used = file.file_size = 0;
    thread_id = open_call.id = 0;
    pthread_mutex_unlock(&ls_lock);
}

/* It takes no lock, since exit() may be called from a signal handler. */
__attribute__((destructor)) static void mark_exit(void) {
    struct header *header = __atomic_load_n(&file.header, __ATOMIC_ACQUIRE);
    if (header)
        header->exited = 1;
}

bool ls_log_start(const char *api) {
    const char *dir = getenv("LANESCOPE_LOG_DIR");
    if (!dir || !*dir || strlen(dir) >= sizeof file.dir)
        return false;
    pthread_mutex_lock(&ls_lock);
    bool first = !file.api;
    if (first) {
        file.api = api;
        memcpy(file.dir, dir, strlen(dir) + 1);
    }
    pthread_mutex_unlock(&ls_lock);
    if (first) {
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        ls_stacks_start();
    }
    return true;
}

struct ls_call ls_call_new(ls_id name, enum ls_call_kind kind) {
    if (!thread_id)
        thread_id = (uint32_t)syscall(SYS_gettid);
    struct ls_call call = {.id = ls_new_id(), .name = name, .kind = kind, .thread = thread_id};
    call.stack = kind == LS_CALL_OTHER ? 0 : ls_stack();
    return call;
}

struct ls_call ls_call_begin(ls_id name, enum ls_call_kind kind) {
    struct ls_call call = ls_call_new(name, kind);
    call.start_ns = ls_now();
    return call;
}

void ls_call_end(struct ls_call *call, int32_t status) {
    call->end_ns = ls_now();
    call->status = status;
    if (!call->stack && (status || call->kind != LS_CALL_OTHER))
        call->stack = ls_stack();
    ls_log_call(call);
}

/* The thread's open call, if its cell is in the chunk that is mapped. */
static struct ls_call *open_cell_locked(ls_id id) {
    uint64_t chunk_start = file.file_size - file.chunk_size;
    if (!id || open_call.id != id || open_call.offset < chunk_start)
        return NULL;
    return (struct ls_call *)(file.chunk + (open_call.offset - chunk_start));
}

static void log_call_locked(const struct ls_call *call) {
    struct ls_call *cell = open_cell_locked(call->id);
    if (cell) {
        struct ls_call still_open = *call;
        still_open.tag = LS_TAG_CALL;
        still_open.end_ns = 0;
        *cell = still_open;
        __atomic_store_n(&cell->end_ns, call->end_ns, __ATOMIC_RELEASE);
    } else {
        append_locked(LS_TAG_CALL, (const char *)call + sizeof call->tag);
        if (!call->end_ns && !file.broken) {
            open_call.id = call->id;
            open_call.offset = file.file_size - file.chunk_size + file.used - CELL;
        }
    }
}

void ls_log_call(const struct ls_call *call) {
    pthread_mutex_lock(&ls_lock);
    log_call_locked(call);
    pthread_mutex_unlock(&ls_lock);
}

void ls_log_submission(const struct ls_call *call, const struct ls_command *command) {
    pthread_mutex_lock(&ls_lock);
    log_call_locked(call);
    append_locked(LS_TAG_COMMAND, (const char *)command + sizeof command->tag);
    pthread_mutex_unlock(&ls_lock);
}

void ls_log_command(const struct ls_command *command) {
    ls_log_cell(LS_TAG_COMMAND, command);
}

void ls_log_stamps(const struct ls_stamps *stamps) {
    ls_log_cell(LS_TAG_STAMPS, stamps);
}

/* A cell of an id and three numbers. */
static void append_triple(enum ls_tag tag, ls_id id, uint64_t a, uint64_t b, uint64_t c) {
    struct {
        uint32_t tag;
        ls_id id;
        uint64_t values[7];
    } cell = {.id = id, .values = {a, b, c}};
    ls_log_cell(tag, &cell);
}

void ls_log_shape(const struct ls_shape *shape, const uint64_t offset[3]) {
    ls_log_cell(LS_TAG_SHAPE, shape);
    if (offset[0] || offset[1] || offset[2])
        append_triple(LS_TAG_OFFSET, shape->command, offset[0], offset[1], offset[2]);
}

void ls_log_clock(ls_id device, uint64_t before_ns, uint64_t after_ns, uint64_t ticks) {
    append_triple(LS_TAG_CLOCK, device, before_ns, after_ns, ticks);
}

void ls_log_uses(ls_id command, const struct ls_use *uses, size_t count) {
    for (size_t first = 0; first < count; first += 2) {
        struct {
            uint32_t tag;
            ls_id command;
            struct ls_use uses[2];
            uint64_t unused;
        } cell = {.command = command, .uses = {uses[first]}};
        _Static_assert(sizeof cell == CELL, "one cell");
        if (first + 1 < count)
            cell.uses[1] = uses[first + 1];
        ls_log_cell(LS_TAG_USES, &cell);
    }
}

void ls_links_end(struct ls_links *links) {
    if (!links->count)
        return;
    struct {
        uint32_t tag, relation;
        ls_id subject, events[LS_LINKS_PER_CELL];
    } cell = {.relation = links->relation, .subject = links->subject};
    _Static_assert(sizeof cell == CELL, "one cell");
    memcpy(cell.events, links->events, links->count * sizeof(ls_id));
    ls_log_cell(LS_TAG_LINKS, &cell);
    links->count = 0;
}

void ls_links_add(struct ls_links *links, ls_id event) {
    if (event)
        links->events[links->count++] = event;
    if (links->count == LS_LINKS_PER_CELL)
        ls_links_end(links);
}

void ls_log_link(enum ls_relation relation, ls_id subject, ls_id event) {
    struct ls_links links = {.relation = relation, .subject = subject};
    ls_links_add(&links, event);
    ls_links_end(&links);
}

void ls_log_text(const char *text, size_t size) {
    pthread_mutex_lock(&ls_lock);
    for (size_t first = 0; first < size; first += BODY) {
        char body[BODY] = {0};
        memcpy(body, text + first, size - first < BODY ? size - first : BODY);
        append_locked(LS_TAG_TEXT, body);
    }
    pthread_mutex_unlock(&ls_lock);
}
