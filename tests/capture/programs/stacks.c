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
    size_t items = N + 1;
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

/* Independent kernels, with a wait after each: the program's, or that of a runtime. */
static void serial(void) {
    void *runtime = arguments[2] ? dlopen(arguments[2], RTLD_NOW) : NULL;
    void (*run)(cl_command_queue, cl_kernel) = runtime ? dlsym(runtime, "run_and_wait") : NULL;
    cl_kernel kernels[6];
    for (int i = 0; i < 6; i++)
        kernels[i] = spinner(10000000);
    for (int i = 0; i < 6; i++) {
        if (run) {
            run(queue, kernels[i]); /* runs */
        } else {
            launch(queue, kernels[i], 1, NULL, NULL);
            OK(clFinish(queue)); /* own wait */
        }
    }
}

static void unordered(void) {
    cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL); /* shared */
    cl_command_queue other = new_queue(0);
    static int copy[N];
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, numbers, NO_EVENTS));
    OK(clEnqueueReadBuffer(other, buffer, CL_TRUE, 0, BYTES, copy, NO_EVENTS)); /* too soon */
    OK(clFinish(queue));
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
    const struct scenario scenarios[] = {SCENARIO(frames),  SCENARIO(deep),      SCENARIO(kinds),
                                         SCENARIO(plugins), SCENARIO(forked),    SCENARIO(threads),
                                         SCENARIO(serial),  SCENARIO(unordered), {NULL, NULL}};
    return run_scenario(scenarios, words);
}
