/* Calls from awkward places. A comment names each line that the tests look for. */
#include "common.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#define APART __attribute__((noinline))

static inline __attribute__((always_inline)) void inlined(void) {
    OK(clFinish(queue)); /* inlined */
}

static APART void outer(void) {
    inlined(); /* outer */
}

static APART void growing(size_t size) {
    char *volatile room = alloca(size);
    outer(); /* growing */
    (void)room;
}

/* gcc describes this frame by an expression. */
static APART void realigned(size_t size) {
    volatile char aligned[64] __attribute__((aligned(64))), *volatile room = alloca(size);
    aligned[0] = 0;
    outer(); /* realigned */
    (void)room, (void)aligned;
}

static void frames(void) {
    for (size_t i = 1; i <= 20; i++) {
        growing(16 * i);        /* first */
        growing(16 * (21 - i)); /* second */
        realigned(i);           /* third */
    }
}

static APART void descend(int depth) {
    depth ? descend(depth - 1) : outer();
    OK(status);
}

static void deep(void) {
    descend(5000);
}

static void kinds(void) {
    cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL); /* allocate */
    cl_kernel kernel = adder(buffer, buffer, 1);
    size_t items = N + 64;
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, numbers, NO_EVENTS)); /* write */
    if (arguments[2])
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NO_EVENTS)); /* launch */
    clCreateKernel(program, "absent", &status);                                      /* refused */
    OK(clFinish(queue));                                                             /* finish */
}

/* Each is unloaded before the next, which so takes its addresses. */
static void plugins(void) {
    for (char **path = arguments + 2; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        void (*finish)(cl_command_queue) = dlsym(plugin, "finish");
        finish(queue); /* plugin */
        dlclose(plugin);
    }
}

static void forked(void) {
    for (int turn = 0; turn < 2; turn++) {
        outer(); /* both */
        if (!turn && fork()) {
            wait(NULL);
            return;
        }
    }
    growing(1); /* child */
    raise(SIGKILL);
}

static void *work(void *unused) {
    for (int i = 0; i < 200; i++)
        growing(16); /* thread */
    return unused;
}

static void threads(void) {
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

int main(int count, char **words) {
    (void)count;
    const struct scenario scenarios[] = {SCENARIO(frames),  SCENARIO(deep),   SCENARIO(kinds),
                                         SCENARIO(plugins), SCENARIO(forked), SCENARIO(threads),
                                         {NULL, NULL}};
    return run_scenario(scenarios, words);
}
