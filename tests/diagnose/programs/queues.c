/* One small OpenCL program for each queue finding, its repaired twin, and the quiet cases.
 * `queues list` prints the forms; `queues FORM` runs one; `queues FORM sum` runs one briefly on
 * varied input, and prints a checksum of its output.
 */
#define _DEFAULT_SOURCE
#include "../../first_device.h"
#include <string.h>
#include <unistd.h>

enum { N = 4, TURNS = 12000000, BYTES = 1 << 20, CHUNK = 32 << 20, PAUSE_US = 150000 };

static const char *SOURCE =
    "kernel void spin(global float *out, global const float *in, int turns) {\n"
    "    float x = in[get_global_id(0)];\n"
    "    for (int i = 0; i < turns; i++)\n"
    "        x = x * 0.999f + 0.5f;\n"
    "    out[get_global_id(0)] = x;\n"
    "}\n";

static cl_context context;
static cl_device_id device;
static cl_kernel kernel;
static cl_command_queue queue[N], unordered;
static cl_mem input, out[N];
static size_t items = 2, group = 2, offset;
static cl_int turns = TURNS;
static char host[2 * N][CHUNK];

static cl_program build(const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL));
    return program;
}

static cl_mem buffer(size_t bytes) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host, NULL);
}

static cl_event spin(cl_command_queue on, cl_mem to, cl_mem from, cl_event after) {
    cl_event done;
    clSetKernelArg(kernel, 0, sizeof to, &to);
    clSetKernelArg(kernel, 1, sizeof from, &from);
    clSetKernelArg(kernel, 2, sizeof turns, &turns);
    check(clEnqueueNDRangeKernel(on, kernel, 1, &offset, &items, &group, after != NULL,
                                 after ? &after : NULL, &done));
    return done;
}

static cl_event upload(cl_command_queue on, cl_mem to, size_t at, size_t bytes, void *from) {
    cl_event done;
    check(clEnqueueWriteBuffer(on, to, CL_FALSE, at, bytes, from, 0, NULL, &done));
    return done;
}

/* Enough work-groups for every unit, several times over. */
static void widen(void) {
    cl_uint units;
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    items = group * units * 32;
    turns /= 32;
}

#define EACH for (int i = 0; i < N; i++)

static void many_queues(void) {
    EACH spin(queue[i], out[i], input, NULL);
}
static void one_queue(void) {
    EACH spin(queue[0], out[i], input, NULL);
}
static void out_of_order(void) {
    EACH spin(unordered, out[i], input, NULL);
}
static void one_output(void) {
    EACH spin(queue[0], out[0], input, NULL);
}
static void filling(void) {
    widen(), one_queue();
}
static void pipeline(void) {
    EACH spin(queue[0], out[i], i ? out[i - 1] : input, NULL);
}
static void finish_each(void) {
    EACH spin(queue[i], out[i], input, NULL), clFinish(queue[i]);
}
static void lone_item(void) {
    items = group = 1, spin(queue[0], out[0], input, NULL);
}
static void whole_grid(void) {
    widen(), spin(queue[0], out[0], input, NULL);
}

static void wait_each(void) {
    EACH {
        cl_event done = spin(unordered, out[i], input, NULL);
        clWaitForEvents(1, &done);
    }
}

static void poll_each(void) {
    EACH {
        cl_event done = spin(unordered, out[i], input, NULL);
        clFlush(unordered);
        for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(200))
            clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    }
}

static void read_each(void) {
    EACH {
        spin(queue[i], out[i], input, NULL);
        clEnqueueReadBuffer(queue[i], out[i], CL_TRUE, 0, 8, host[i], 0, NULL, NULL);
    }
}

static void pipeline_finish_each(void) {
    EACH spin(queue[i], out[i], i ? out[i - 1] : input, NULL), clFinish(queue[i]);
}

static void pipeline_of_events(void) {
    cl_event last = NULL;
    EACH last = spin(queue[i], out[i], i ? out[i - 1] : input, last);
}

static void pipeline_of_copies(void) {
    EACH {
        cl_mem copy = buffer(BYTES);
        clEnqueueCopyBuffer(queue[0], i ? out[i - 1] : input, copy, 0, 0, 8, 0, NULL, NULL);
        spin(queue[0], out[i], copy, NULL);
    }
}

static void pipeline_through_host(void) {
    EACH {
        cl_mem in = buffer(BYTES);
        upload(queue[0], in, 0, 8, host[0]);
        spin(queue[0], out[i], in, NULL);
        clEnqueueReadBuffer(queue[0], out[i], CL_TRUE, 0, 8, host[0], 0, NULL, NULL);
    }
}

static void event_chain(void) {
    cl_event last = NULL;
    EACH last = spin(queue[i], out[i], input, last);
}

static void marker_chain(void) {
    cl_event last = NULL;
    EACH {
        spin(queue[i % 2], out[i], input, last);
        clEnqueueMarkerWithWaitList(queue[i % 2], 0, NULL, &last);
    }
}

static void barriers(void) {
    EACH {
        spin(unordered, out[i], input, NULL);
        clEnqueueBarrierWithWaitList(unordered, 0, NULL, NULL);
    }
}

static void blocked_first(void) {
    cl_event first = spin(queue[0], out[0], input, NULL);
    spin(queue[1], out[1], out[0], first);
    spin(queue[1], out[2], input, NULL);
}

static void ready_first(void) {
    cl_event first = spin(queue[0], out[0], input, NULL);
    spin(queue[1], out[2], input, NULL);
    spin(queue[1], out[1], out[0], first);
}

static void behind_user_event(void) {
    cl_event gate = clCreateUserEvent(context, NULL);
    spin(queue[0], out[0], input, gate);
    spin(queue[0], out[1], input, NULL);
    clFlush(queue[0]);
    usleep(PAUSE_US);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

static void fills(size_t count) {
    const cl_ulong zero = 0;
    for (size_t i = 0; i < 512; i += count)
        clEnqueueFillBuffer(queue[0], out[0], &zero, 8, 8 * i, 8 * count, 0, NULL, NULL);
}
static void tiny_fills(void) {
    fills(1);
}
static void one_fill(void) {
    fills(512);
}

static void rebuild(void) {
    build(NULL), build(NULL), whole_grid();
}
static void build_variants(void) {
    build("-DA"), build("-DB"), whole_grid();
}

static void host_between(void) {
    widen();
    EACH spin(queue[0], out[i], input, NULL), clFinish(queue[0]), usleep(i < N - 1 ? PAUSE_US : 0);
}

/* Late only on a driver that holds commands until a flush. */
static void unflushed(void) {
    turns = 1000, spin(queue[0], out[0], input, NULL), usleep(PAUSE_US);
}
static void flushed(void) {
    turns = 1000;
    spin(queue[0], out[0], input, NULL);
    clFlush(queue[0]);
    usleep(PAUSE_US);
}

static void stream(cl_command_queue copies) {
    cl_mem in[N];
    widen();
    turns /= 4;
    EACH in[i] = buffer(CHUNK);
    EACH spin(queue[0], out[i], in[i], upload(copies, in[i], 0, CHUNK, host[i]));
}
static void copies_in_line(void) {
    stream(queue[0]);
}
static void copies_aside(void) {
    stream(queue[1]);
}

static void missing_wait(void) {
    upload(queue[0], input, 0, BYTES, host[0]);
    spin(queue[1], out[0], input, NULL);
}

static void waits_by_marker(void) {
    cl_event marker;
    upload(queue[0], input, 0, BYTES, host[0]);
    clEnqueueMarkerWithWaitList(queue[0], 0, NULL, &marker);
    clEnqueueBarrierWithWaitList(unordered, 1, &marker, NULL);
    spin(unordered, out[0], input, NULL);
}

static void waits_by_polling(void) {
    cl_event done = upload(queue[0], input, 0, BYTES, host[0]);
    clFlush(queue[0]);
    for (cl_int state = CL_QUEUED; state > CL_COMPLETE; usleep(100))
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    spin(queue[1], out[0], input, NULL);
}

static void waits_by_user_event(void) {
    cl_event gate = clCreateUserEvent(context, NULL);
    spin(queue[1], out[0], input, gate);
    upload(queue[0], input, 0, BYTES, host[0]);
    clFinish(queue[0]);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

static void slices_by_offset(void) {
    EACH {
        offset = i * items;
        spin(queue[1 + i % 2], out[0], input, upload(queue[0], input, 4 * offset, 8, host[i]));
    }
}

static void sub_buffers(void) {
    EACH {
        cl_buffer_region region = {i * 4096, 4096};
        cl_mem part = clCreateSubBuffer(out[0], 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        spin(queue[i], part, input, NULL);
    }
}

static void trips(int through_host) {
    turns = 1;
    for (int i = 0; i < 64; i++) {
        spin(queue[0], out[0], out[0], NULL);
        if (through_host) {
            clEnqueueReadBuffer(queue[0], out[0], CL_TRUE, 0, BYTES, host[1], 0, NULL, NULL);
            upload(queue[0], out[0], 0, BYTES, host[1]);
        }
    }
}
static void by_host(void) {
    trips(1);
}
static void on_device(void) {
    trips(0);
}

static void even_groups(void) {
    turns = 1, spin(queue[0], out[0], input, NULL);
}
static void uneven_groups(void) {
    even_groups();
    clEnqueueNDRangeKernel(queue[0], kernel, 1, NULL, &(size_t){3}, &group, 0, NULL, NULL);
}

static void print_checksum(void) {
    unsigned sum = 0;
    EACH {
        check(clEnqueueReadBuffer(queue[0], out[i], CL_TRUE, 0, BYTES, host[1], 0, NULL, NULL));
        for (size_t at = 0; at < BYTES; at++)
            sum = sum * 31 + (unsigned char)host[1][at];
    }
    printf("%u\n", sum);
}

#define FORM(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} FORMS[] = {
    FORM(many_queues),
    FORM(one_queue),
    FORM(out_of_order),
    FORM(one_output),
    FORM(filling),
    FORM(pipeline),
    FORM(finish_each),
    FORM(lone_item),
    FORM(whole_grid),
    FORM(wait_each),
    FORM(read_each),
    FORM(pipeline_finish_each),
    FORM(pipeline_of_events),
    FORM(pipeline_of_copies),
    FORM(pipeline_through_host),
    FORM(event_chain),
    FORM(barriers),
    FORM(blocked_first),
    FORM(ready_first),
    FORM(behind_user_event),
    FORM(tiny_fills),
    FORM(one_fill),
    FORM(rebuild),
    FORM(build_variants),
    FORM(host_between),
    FORM(unflushed),
    FORM(flushed),
    FORM(copies_in_line),
    FORM(copies_aside),
    FORM(missing_wait),
    FORM(waits_by_marker),
    FORM(waits_by_polling),
    FORM(waits_by_user_event),
    FORM(slices_by_offset),
    FORM(sub_buffers),
    FORM(poll_each),
    FORM(marker_chain),
    FORM(by_host),
    FORM(on_device),
    FORM(even_groups),
    FORM(uneven_groups),
};

static void run(void (*form)(void)) {
    device = first_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    kernel = clCreateKernel(build(NULL), "spin", NULL);
    input = buffer(BYTES);
    EACH queue[i] = clCreateCommandQueue(context, device, 0, NULL), out[i] = buffer(BYTES);
    unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    form();
    EACH clFlush(queue[i]);
    if (unordered)
        clFinish(unordered);
    EACH clFinish(queue[i]);
}

int main(int argc, char **argv) {
    int listing = argc > 1 && !strcmp(argv[1], "list");
    if (argc > 2) {
        turns = 256;
        for (size_t at = 0; at < BYTES; at++)
            host[0][at] = (char)(1 + at % 61);
    }
    for (size_t i = 0; argc > 1 && i < sizeof FORMS / sizeof *FORMS; i++) {
        if (listing)
            puts(FORMS[i].name);
        else if (!strcmp(argv[1], FORMS[i].name))
            return run(FORMS[i].run), argc > 2 ? print_checksum(), 0 : 0;
    }
    return listing ? 0 : 2;
}
