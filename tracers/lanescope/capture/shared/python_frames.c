/* Reads the calling thread's Python frames, and never takes Python's lock.
 *
 * A thread that had released that lock would wait for it behind busy threads, 5 ms at a time. It is
 * not needed: only this thread changes its chain of frames, which keep their code alive, and what
 * is read of that code never changes. Python's accessors count references, so offsets stand in for
 * them. The few functions that are called on this path only read. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "map.h"
#include "metadata.h"
#include "stacks.h"

/* Offsets in CPython's structures, on 64-bit builds with the lock. */
static const struct layout {
    const char *version;
    int cframe, current_frame;              /* from the thread's state; the first may be 0 */
    int previous, code, instruction, owner; /* in a frame; with no owner, it has an index */
    int bytecode, file, name, first_line;   /* in a code object */
    int characters;                         /* in a compact ASCII string */
} layouts[] = {
    {"3.10.", 0, 24, 24, 32, 96, 0, 0, 104, 112, 40, 48},
    {"3.11.", 56, 8, 48, 32, 56, 69, 184, 112, 128, 72, 48},
    {"3.12.", 56, 0, 8, 0, 56, 70, 192, 112, 128, 68, 40},
    {"3.13.", 0, 72, 8, 0, 56, 70, 200, 112, 128, 68, 40},
    {"3.14.", 0, 72, 8, 0, 56, 74, 208, 112, 128, 68, 40},
};

enum { OBJECT_TYPE = 8, OBJECT_SIZE = 16, STRING_STATE = 32, IS_COMPACT = 1 << 5 };
enum { FIRST_SHIM_OWNER = 3, REFERENCE_TAGS = 3, METH_NOARGS = 4, LONGEST_TEXT = 1024 };

#define FIELD(type, object, offset) (*(type *)((char *)(object) + (offset)))

struct method {
    const char *name;
    void *(*function)(void *, void *);
    int flags;
    const char *documentation;
};

static const struct layout *layout;
static struct {
    void *code_type;
    void *(*this_thread)(void);
    int (*is_finalizing)(void), (*holds_lock)(void);
    int (*line_at)(void *code, int offset);
    uint32_t (*character)(void *string, ssize_t index);
    int (*add_pending_call)(int (*function)(void *), void *);
    void *(*import)(const char *), *(*new_function)(struct method *, void *, void *);
    void *(*call_method)(void *, const char *, const char *, ...), *(*new_bool)(long);
    void (*release)(void *), (*clear_error)(void);
} python;
static bool unreadable, watching_exit, exiting;
static pthread_t exiting_thread;

#define FIND(field, name) (python.field = dlsym(RTLD_DEFAULT, name))

static const struct layout *find_layout(const char *version) {
    bool found =
        FIND(code_type, "PyCode_Type") && FIND(line_at, "PyCode_Addr2Line") &&
        (FIND(is_finalizing, "Py_IsFinalizing") || FIND(is_finalizing, "_Py_IsFinalizing")) &&
        FIND(holds_lock, "PyGILState_Check") && FIND(character, "PyUnicode_ReadChar") &&
        FIND(add_pending_call, "Py_AddPendingCall") && FIND(import, "PyImport_ImportModule") &&
        FIND(new_function, "PyCFunction_NewEx") && FIND(call_method, "PyObject_CallMethod") &&
        FIND(new_bool, "PyBool_FromLong") && FIND(release, "Py_DecRef") &&
        FIND(clear_error, "PyErr_Clear");
    bool free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared");
    bool traces_references = dlsym(RTLD_DEFAULT, "PyModule_Create2TraceRefs");
    if (!found || free_threaded || traces_references || sizeof(void *) != 8)
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (!strncmp(version, layouts[i].version, strlen(layouts[i].version)))
            return &layouts[i];
    return NULL;
}

void ls_python_find(void) {
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (version && FIND(this_thread, "PyGILState_GetThisThreadState"))
        unreadable = !(layout = find_layout(version()));
    dlerror();
}

/* Python frees its daemon threads' frames when it exits, even while those threads run C. Its exit
 * handlers come before that: this one waits for a walk in progress, and stops any more. */
static void *on_python_exit(void *self, void *unused) {
    (void)self, (void)unused;
    pthread_mutex_lock(&ls_stacks_lock);
    exiting = true;
    exiting_thread = pthread_self();
    pthread_mutex_unlock(&ls_stacks_lock);
    return python.new_bool(0);
}

/* Python's main thread runs this, at the latest just before the exit handlers. */
static int register_exit_handler(void *unused) {
    (void)unused;
    static struct method method = {"lanescope", on_python_exit, METH_NOARGS, NULL};
    void *module = python.import("atexit"), *handler = python.new_function(&method, NULL, NULL);
    if (module && handler)
        python.release(python.call_method(module, "register", "O", handler));
    python.release(module);
    python.release(handler);
    python.clear_error();
    return 0;
}

static bool frames_will_last(void) {
    static __thread enum { UNKNOWN, MAIN, OTHER } thread;
    if (python.is_finalizing())
        return false;
    if (exiting)
        return pthread_equal(exiting_thread, pthread_self());
    if (thread == UNKNOWN)
        thread = syscall(SYS_gettid) == getpid() ? MAIN : OTHER;
    if (watching_exit || thread == MAIN || python.holds_lock())
        return true;
    return watching_exit = !python.add_pending_call(register_exit_handler, NULL);
}

static uint64_t key_of_string(void *string) {
    if (!(FIELD(uint8_t, string, STRING_STATE) & IS_COMPACT))
        return LS_KEY(string);
    return ls_key_of((char *)string + layout->characters, FIELD(size_t, string, OBJECT_SIZE));
}

static void put_string(struct ls_metadata *record, const char *key, void *string) {
    static uint32_t text[LONGEST_TEXT];
    size_t count = 0;
    for (; count < FIELD(size_t, string, OBJECT_SIZE) && count < LONGEST_TEXT; count++)
        text[count] = python.character(string, (ssize_t)count);
    ls_metadata_bytes(record, key, text, count * sizeof *text);
}

/* Code that is freed leaves its address to other code, so its names are in the key too. */
static ls_id frame_at(void *code, int offset) {
    static struct ls_map frames;
    void *file = FIELD(void *, code, layout->file), *name = FIELD(void *, code, layout->name);
    uint64_t identity[] = {LS_KEY(code), (uint64_t)offset,
                           FIELD(uint32_t, code, layout->first_line), key_of_string(file),
                           key_of_string(name)};
    uint64_t key = ls_key_of(identity, sizeof identity);
    ls_id id = (ls_id)(uintptr_t)ls_map_get(&frames, key);
    if (id)
        return id;
    id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("frame", id);
    put_string(&record, "file", file);
    put_string(&record, "function", name);
    ls_metadata_int(&record, "line", python.line_at(code, offset));
    ls_metadata_end(&record);
    ls_map_put(&frames, key, (void *)(uintptr_t)id);
    return id;
}

/* 0 for a frame that the interpreter keeps for itself. */
static ls_id read_frame(void *frame) {
    if (layout->owner && FIELD(char, frame, layout->owner) >= FIRST_SHIM_OWNER)
        return 0;
    char *code = (char *)(FIELD(uintptr_t, frame, layout->code) & ~(uintptr_t)REFERENCE_TAGS);
    if (!code || FIELD(void *, code, OBJECT_TYPE) != python.code_type)
        return 0;
    if (!layout->owner)
        return frame_at(code, 2 * FIELD(int, frame, layout->instruction));
    return frame_at(code,
                    (int)(FIELD(char *, frame, layout->instruction) - code) - layout->bytecode);
}

size_t ls_python_frames(ls_id frames[LS_DEEPEST]) {
    if (unreadable)
        ls_problem("python-unreadable");
    unreadable = false;
    void *state = layout ? python.this_thread() : NULL;
    if (!state || !frames_will_last())
        return 0;
    if (layout->cframe)
        state = FIELD(void *, state, layout->cframe);
    size_t count = 0;
    for (void *frame = FIELD(void *, state, layout->current_frame); frame && count < LS_DEEPEST;
         frame = FIELD(void *, frame, layout->previous))
        if ((frames[count] = read_frame(frame)))
            count++;
    return count;
}
