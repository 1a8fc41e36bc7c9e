/* Functions that the program gets from the driver by name. They bypass the tracing layer, so we
 * hand out wrappers that run the same hooks. */
#include "tracer.h"

typedef ze_command_list_handle_t List;
typedef ze_event_handle_t Event;
#define EVENTS Event signal, uint32_t count, Event *waits

/* WRAP(wrapper, (parameters), (their names), their addresses) */
#define WRAP(name, parameters, values, ...)                               \
    static struct slot name##_slot;                                       \
    static ze_result_t name parameters {                                  \
        void *arguments[] = {__VA_ARGS__};                                \
        hook_enter(name##_slot.hook, arguments);                          \
        ze_result_t result = ((__typeof__(&name))name##_slot.real)values; \
        hook_leave(result);                                               \
        return result;                                                    \
    }

struct slot {
    void *real;
    struct hook *hook;
};

#define COUNTER_CREATE(name)                                           \
    WRAP(name, (void *context, void *device, void *desc, Event *made), \
         (context, device, desc, made), &context, &device, &desc, &made)
#define TWO_HANDLES(name) WRAP(name, (List list, void *a), (list, a), &list, &a)
#define THREE_HANDLES(name) WRAP(name, (List list, void *a, void *b), (list, a, b), &list, &a, &b)
#define GRAPH(name)                                          \
    WRAP(name, (List list, void *graph, void *next, EVENTS), \
         (list, graph, next, signal, count, waits), &list, &graph, &next, &signal, &count, &waits)

COUNTER_CREATE(counter_create)
COUNTER_CREATE(intel_counter_create)
TWO_HANDLES(clone_list)
TWO_HANDLES(begin_graph)
TWO_HANDLES(begin_graph_exp)
THREE_HANDLES(begin_into_graph)
THREE_HANDLES(begin_into_graph_exp)
THREE_HANDLES(end_graph)
THREE_HANDLES(end_graph_exp)
GRAPH(append_graph)
GRAPH(append_graph_exp)
WRAP(wait_for_device, (void *device), (device), &device)
WRAP(wait_for_list, (List list, uint64_t timeout), (list, timeout), &list, &timeout)
WRAP(append_lists, (List list, uint32_t total, List *lists, EVENTS),
     (list, total, lists, signal, count, waits), &list, &total, &lists, &signal, &count, &waits)
WRAP(append_lists_with, (List list, uint32_t total, List *lists, void *next, EVENTS),
     (list, total, lists, next, signal, count, waits), &list, &total, &lists, &next, &signal,
     &count, &waits)
WRAP(launch_with_parameters, (List list, void *kernel, void *groups, void *next, EVENTS),
     (list, kernel, groups, next, signal, count, waits), &list, &kernel, &groups, &next, &signal,
     &count, &waits)
WRAP(launch_with_arguments,
     (List list, void *kernel, ze_group_count_t groups, GroupSize size, void **values, void *next,
      EVENTS),
     (list, kernel, groups, size, values, next, signal, count, waits), &list, &kernel, &groups,
     &size, &values, &next, &signal, &count, &waits)
WRAP(copy_with, (List list, void *to, void *from, size_t size, void *next, EVENTS),
     (list, to, from, size, next, signal, count, waits), &list, &to, &from, &size, &next, &signal,
     &count, &waits)
WRAP(fill_with, (List list, void *to, void *pattern, size_t unit, size_t size, void *next, EVENTS),
     (list, to, pattern, unit, size, next, signal, count, waits), &list, &to, &pattern, &unit,
     &size, &next, &signal, &count, &waits)
WRAP(host_function, (List list, HostFunction function, void *data, void *next, EVENTS),
     (list, function, data, next, signal, count, waits), &list, &function, &data, &next, &signal,
     &count, &waits)

WRAP(intel_fill_with,
     (List list, void *to, void *pattern, size_t unit, size_t size, void *next, EVENTS),
     (list, to, pattern, unit, size, next, signal, count, waits), &list, &to, &pattern, &unit,
     &size, &next, &signal, &count, &waits)
/* These have their events in another order, or lack some. The hooks see the usual three. */
#define NO_WAITS                 \
    &(uint32_t){0}, &(Event *) { \
        NULL                     \
    }
WRAP(intel_copy_with,
     (List list, void *to, void *from, size_t size, void *next, uint32_t count, Event *waits,
      Event signal),
     (list, to, from, size, next, count, waits, signal), &list, &to, &from, &size, &next, &signal,
     &count, &waits)
WRAP(wait_on_memory, (List list, void *desc, void *address, uint32_t value, Event signal),
     (list, desc, address, value, signal), &list, &address, &(uint64_t){value}, &signal, NO_WAITS)
WRAP(wait_on_memory_64, (List list, void *desc, void *address, uint64_t value, Event signal),
     (list, desc, address, value, signal), &list, &address, &value, &signal, NO_WAITS)
WRAP(write_to_memory, (List list, void *desc, void *address, uint64_t value),
     (list, desc, address, value), &list, &address, &value, &(Event){NULL}, NO_WAITS)

/* Hooks of calls that no loader has. */
static struct hook own_hooks[] = {
    {"zexCommandListAppendWaitOnMemory", 6, appending, appended, describe_memory_wait, 0},
    {"zexCommandListAppendWriteToMemory", 6, appending, appended, describe_memory_write, 0},
};

static struct hook *hook_for(const char *name) {
    for (size_t i = 0; i < sizeof own_hooks / sizeof *own_hooks; i++)
        if (!strcmp(own_hooks[i].name, name))
            return &own_hooks[i];
    return hook_named(name);
}

/* The name asked for, the hook's name where it differs, and the wrapper. */
#define ENTRY(asked, hook, wrapper) {asked, hook, wrapper, &wrapper##_slot}
static const struct entry {
    const char *asked, *hook;
    void *wrapper;
    struct slot *slot;
} entries[] = {
    ENTRY("zeEventCounterBasedCreate", NULL, counter_create),
    ENTRY("zexCounterBasedEventCreate2", "zeEventCounterBasedCreate", intel_counter_create),
    ENTRY("zeDeviceSynchronize", NULL, wait_for_device),
    ENTRY("zeCommandListHostSynchronize", NULL, wait_for_list),
    ENTRY("zeCommandListCreateCloneExp", NULL, clone_list),
    ENTRY("zeCommandListImmediateAppendCommandListsExp", NULL, append_lists),
    ENTRY("zeCommandListImmediateAppendCommandListsWithParameters", NULL, append_lists_with),
    ENTRY("zeCommandListAppendLaunchKernelWithParameters", NULL, launch_with_parameters),
    ENTRY("zeCommandListAppendLaunchKernelWithArguments", NULL, launch_with_arguments),
    ENTRY("zeCommandListAppendMemoryCopyWithParameters", NULL, copy_with),
    ENTRY("zeCommandListAppendMemoryFillWithParameters", NULL, fill_with),
    ENTRY("zexCommandListAppendMemoryCopyWithParameters",
          "zeCommandListAppendMemoryCopyWithParameters", intel_copy_with),
    ENTRY("zexCommandListAppendMemoryFillWithParameters",
          "zeCommandListAppendMemoryFillWithParameters", intel_fill_with),
    ENTRY("zexCommandListAppendWaitOnMemory", NULL, wait_on_memory),
    ENTRY("zexCommandListAppendWaitOnMemory64", "zexCommandListAppendWaitOnMemory",
          wait_on_memory_64),
    ENTRY("zexCommandListAppendWriteToMemory", NULL, write_to_memory),
    ENTRY("zeCommandListAppendHostFunction", NULL, host_function),
    ENTRY("zeCommandListBeginGraphCaptureExt", NULL, begin_graph),
    ENTRY("zeCommandListBeginGraphCaptureExp", "zeCommandListBeginGraphCaptureExt",
          begin_graph_exp),
    ENTRY("zeCommandListBeginCaptureIntoGraphExt", NULL, begin_into_graph),
    ENTRY("zeCommandListBeginCaptureIntoGraphExp", "zeCommandListBeginCaptureIntoGraphExt",
          begin_into_graph_exp),
    ENTRY("zeCommandListEndGraphCaptureExt", NULL, end_graph),
    ENTRY("zeCommandListEndGraphCaptureExp", "zeCommandListEndGraphCaptureExt", end_graph_exp),
    ENTRY("zeCommandListAppendGraphExt", NULL, append_graph),
    ENTRY("zeCommandListAppendGraphExp", "zeCommandListAppendGraphExt", append_graph_exp),
    {NULL, NULL, NULL, NULL},
};

void extension_found(struct call *call) {
    if (call->result || !MADE(call, 2))
        return;
    const char *name = ARG(call, 1, const char *);
    const struct entry *entry = entries;
    while (entry->asked && strcmp(entry->asked, name))
        entry++;
    if (!entry->asked) {
        if (strstr(name, "Append")) /* the likely cause, if no launch is seen */
            ls_log_untraced(name);
        return;
    }
    if (!entry->slot->real)
        *entry->slot = (struct slot){MADE(call, 2), hook_for(entry->hook ?: entry->asked)};
    if (entry->slot->real == MADE(call, 2))
        MADE(call, 2) = entry->wrapper;
    else
        ls_problem("second-extension");
}
