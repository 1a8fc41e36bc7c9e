/* Threads, children, and the ways in which a run can end badly. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { THREADS = 8, LAUNCHES = 200 };

struct work {
    cl_command_queue queue;
    cl_kernel kernel;
};

static void *work(void *data) {
    struct work *own = data;
    for (int i = 0; i < LAUNCHES; i++) {
        cl_event done;
        launch(own->queue, own->kernel, 1, NULL, &done);
        if (i % 50 == 0)
            OK(clWaitForEvents(1, &done));
        OK(clReleaseEvent(done));
    }
    OK(clFinish(own->queue));
    return NULL;
}

/* Half of the threads share a queue. */
static void threads(void) {
    pthread_t ids[THREADS];
    struct work works[THREADS];
    launch(queue, spinner(1), 1, NULL, NULL);
    OK(clFinish(queue));
    for (int i = 0; i < THREADS; i++)
        works[i] = (struct work){i % 2 ? queue : new_queue(0), spinner(1)};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, work, &works[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

static pthread_barrier_t all_ready;

static void *make_queue(void *on) {
    pthread_barrier_wait(&all_ready);
    return clCreateCommandQueue(context, on, 0, NULL);
}

/* Threads make the first queues of each of many devices at the same moment. */
static void first_queues(void) {
    enum { DEVICES = 50 };
    cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    pthread_t ids[THREADS];
    pthread_barrier_init(&all_ready, NULL, THREADS);
    for (int made = 0; made < DEVICES; made++) {
        cl_device_id part;
        OK(clCreateSubDevices(device, one_unit, 1, &part, NULL));
        context = MADE(clCreateContext(NULL, 1, &part, NULL, NULL, &status));
        for (int i = 0; i < THREADS; i++)
            pthread_create(&ids[i], NULL, make_queue, part);
        for (int i = 0; i < THREADS; i++)
            pthread_join(ids[i], NULL);
    }
}

static void three_kernels(void) {
    for (int i = 0; i < 3; i++)
        launch(queue, spinner(1000), 1, NULL, NULL);
    OK(clFinish(queue));
}

static void family(void) {
    if (fork() == 0) {
        execl(arguments[0], arguments[0], "three_kernels", (char *)NULL);
        _exit(98);
    }
    if (fork() == 0) { /* goes on with its parent's objects */
        clFlush(queue);
        _exit(0);
    }
    threads();
    while (wait(NULL) > 0)
        continue;
}

static void hold_two_kernels(void) {
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    for (int i = 0; i < 2; i++)
        launch(queue, spinner(1), 1, gate, NULL);
}

/* ends HOW: three kernels finish and two never can. HOW is a signal's number, or a word. */
static void ends(void) {
    three_kernels();
    hold_two_kernels();
    if (strcmp(arguments[2], "exit") == 0)
        exit(7);
    if (strcmp(arguments[2], "_exit") == 0)
        _exit(7);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(atoi(arguments[2]), SIG_DFL);
    raise(atoi(arguments[2]));
}

static void hangs(void) {
    three_kernels();
    hold_two_kernels();
    signal(SIGINT, SIG_DFL);
    puts("waiting");
    clFinish(queue);
}

/* It learns that its kernels have run without asking OpenCL, and is then killed. */
static void never_waits(void) {
    three_kernels();
    volatile int *seen = aligned_alloc(4096, 4096);
    *seen = 0;
    cl_mem out = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, (int *)seen, &status));
    launch(queue, adder(out, new_buffer(numbers), 1), 1, NULL, NULL);
    OK(clFlush(queue));
    while (!*seen)
        usleep(1000);
    usleep(500000);
    raise(SIGKILL);
}

/* A limit on the size of files stands in for a full disk. */
static void fills_the_disk(void) {
    three_kernels();
    cl_kernel kernel = spinner(1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
    for (int i = 0; i < 2000; i++)
        launch(queue, kernel, 1, NULL, NULL);
    OK(clFinish(queue));
    puts("done");
}

static void short_lived_queues(void) {
    cl_kernel kernel = spinner(1);
    for (int i = 0; i < 1000; i++) {
        cl_command_queue brief = new_queue(0);
        launch(brief, kernel, 1, NULL, NULL);
        OK(clFinish(brief));
        OK(clReleaseCommandQueue(brief));
    }
}

/* A second and a half of kernels that follow each other closely. */
static void steady(void) {
    cl_kernel kernel = spinner(100000);
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 4; i++)
            launch(queue, kernel, 1, NULL, NULL);
        OK(clFinish(queue));
        usleep(50000);
    }
}

int main(int count, char **words) {
    (void)count;
    return run_scenario((struct scenario[]){SCENARIO(threads),
                                            SCENARIO(three_kernels),
                                            SCENARIO(family),
                                            SCENARIO(ends),
                                            SCENARIO(hangs),
                                            SCENARIO(never_waits),
                                            SCENARIO(fills_the_disk),
                                            SCENARIO(short_lived_queues),
                                            SCENARIO(steady),
                                            SCENARIO(first_queues),
                                            {0}},
                        words);
}
