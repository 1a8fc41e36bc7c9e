/* Scenarios with modules of their own. Those that take two have the second as a last word. */
#include "scenario.h"

static const char *second_path;

static void run_once(Kernel kernel) {
    List list = new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER);
    launch(list, kernel, NULL, NULL);
    drain(list);
    kernels_run++;
}

/* A list in device memory leads to its values, and a structure to the result. While the launch is
 * held back, an allocation that it has nothing to do with is freed. */
static void pointers(int) {
    struct node {
        struct node *next;
        int *values;
    } nodes[2], *first = new_device_memory(sizeof *first),
                *second = new_device_memory(sizeof *first);
    struct {
        int amount, *out;
    } target = {100, zeros()};
    int *unrelated = new_device_memory(1 << 20);
    nodes[0] = (struct node){second, zeros()};
    nodes[1] = (struct node){NULL, zeros()};
    nodes[0].values[3] = 1;
    nodes[1].values[3] = 10;
    Kernel kernel = new_kernel(module, "gather", ITEMS / 2);
    SET_ARGUMENT(kernel, 0, first);
    SET_ARGUMENT(kernel, 1, target);
    CHECK(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                                                ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED));
    List list = new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER);
    Event gate = host_event();
    CHECK(zeCommandListAppendMemoryCopy(list, first, &nodes[0], sizeof *first, NULL, 1, &gate));
    CHECK(zeCommandListAppendMemoryCopy(list, second, &nodes[1], sizeof *first, NULL, 0, NULL));
    launch(list, kernel, NULL, NULL);
    CHECK(zeMemFree(context, unrelated));
    CHECK(zeEventHostSignal(gate));
    drain(list);
    EXPECT(target.out[3] == 211 && target.out[4] == 200);
    kernels_run = 1;
}

/* It gives up on a kernel that never ends, from an immediate list or with 1 from a closed one. */
static void hang(int closed) {
    int *data = zeros();
    data[5] = 77;
    List list = closed ? new_list(0, 0) : new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER);
    Event started = host_event();
    launch(list, bound("stray", zeros(), 0), started, NULL);
    launch(list, bound("spin", data, 1), NULL, NULL);
    if (closed) {
        CHECK(zeCommandListClose(list));
        execute(new_queue(on_engine(0, 0)), list);
    }
    CHECK(zeEventHostSynchronize(started, FOREVER));
    usleep(500000);
    _exit(3);
}

/* It ends as soon as it hears that the device is lost. */
static void crash(int) {
    int *data = zeros();
    data[5] = 77;
    List list = new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER);
    Event done = host_event();
    launch(list, bound("stray", data, 1 << 26), done, NULL);
    _exit(zeEventHostSynchronize(done, FOREVER) == ZE_RESULT_ERROR_DEVICE_LOST ? 3 : 1);
}

static void expect_line(void) {
    int *data = zeros();
    run_once(bound("add", data, 7));
    EXPECT(data[2] == 13 && data[3] == -2);
}

/* One module from two, as SYCL links a kernel with its libraries; then from its own binary. */
static void linked(int) {
    static uint8_t code[2][1 << 16];
    size_t sizes[] = {read_file(second_path, code[0], sizeof *code),
                      read_file(module_path, code[1], sizeof *code)};
    ze_module_program_exp_desc_t parts = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
        .count = 2,
        .inputSizes = sizes,
        .pInputModules = (const uint8_t *[]){code[0], code[1]},
        .pBuildFlags = (const char *[]){"-ze-opt-level=1", "-ze-opt-level=2"},
    };
    ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, &parts, .inputSize = 1,
                             .pInputModule = code[0]};
    CHECK(zeModuleCreate(context, device, &desc, &module, NULL));
    expect_line();
    reload_native();
    expect_line();
}

static void linked_later(int) {
    ze_module_handle_t both[] = {module, load_module(second_path, NULL)};
    CHECK(zeModuleDynamicLink(2, both, NULL));
    expect_line();
}

/* One kernel scrambles a small part of a large allocation again and again. Then another runs. */
static void latecomer(int times) {
    int *data = new_shared(1 << 20);
    for (int i = 0; i < 1 << 18; i++)
        data[i] = rand();
    for (int i = 0; i < times; i++)
        run_once(bound("slow", data, 1));
    run_once(bound("add", data, 1));
}

/* Each module's `add` runs twice. */
static void same_name(int) {
    ze_module_handle_t both[] = {module, load_module(second_path, NULL)};
    for (int i = 0; i < 4; i++) {
        module = both[i / 2];
        run_once(bound("add", zeros(), 1));
    }
}

/* Launches add to a program-scope variable, by a stride that the host changes in between. */
static void variables(int) {
    int *data = zeros(), ten = 10;
    void *stride;
    Kernel kernel = bound("add", data, 2);
    run_once(kernel);
    CHECK(zeModuleGetGlobalPointer(module, "stride", NULL, &stride));
    List list = new_immediate(on_engine(0, 0), 0);
    CHECK(zeCommandListAppendMemoryCopy(list, stride, &ten, sizeof ten, NULL, 0, NULL));
    drain(list);
    run_once(kernel);
    run_once(kernel);
    expect_all(data, 42);
}

int main(int count, char **words) {
    static const struct scenario all[] = {
        {"pointers", pointers},
        {"hang", hang},
        {"crash", crash},
        {"linked", linked},
        {"linked-later", linked_later},
        {"latecomer", latecomer},
        {"same-name", same_name},
        {"variables", variables},
        {0},
    };
    second_path = words[count - 1];
    return run_scenario(all, count, words);
}
