/* NVTX loads the library that $NVTX_INJECTION64_PATH names, and lets it fill tables of functions.
 * The types and numbers here are those of its nvToolsExt.h and nvtxTypes.h. */
#include <wchar.h>

#include "ranges.h"

enum { CALLBACKS_TABLE = 1, CORE_MODULE = 1, DOMAINS_MODULE = 5 };
enum { ASCII_MESSAGE = 1, WIDE_MESSAGE, REGISTERED_MESSAGE };

typedef void Function(void);

struct callbacks {
    size_t size;
    int (*get_slots)(int module, Function ****slots, unsigned *count);
};

struct attributes {
    uint8_t colour_and_payload[32];
    int32_t message_type;
    const void *message;
};

static ls_id wide_name(const wchar_t *wide) {
    char text[1024], *next = text;
    for (; wide && *wide && next + 4 < text + sizeof text; wide++) {
        uint32_t point = (uint32_t)*wide;
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000); /* bytes of UTF-8 */
        *next++ = (char)(more ? 0xff80 >> more | point >> 6 * more : point);
        while (more--)
            *next++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    *next = 0;
    return range_name(text);
}

static ls_id name_in(const struct attributes *attributes) {
    int type = attributes && attributes->message ? attributes->message_type : 0;
    if (type == REGISTERED_MESSAGE)
        return (ls_id)(uintptr_t)attributes->message;
    if (type == WIDE_MESSAGE)
        return wide_name(attributes->message);
    return range_name(type == ASCII_MESSAGE ? attributes->message : NULL);
}

static uint64_t start_named(ls_id name) {
    uint64_t key = ls_new_id();
    range_start(key, name);
    return key;
}

/* The functions that take one kind of message. A domain's or a string's handle is its name's id. */
#define TAKING(kind, Message, name_of)              \
    static uint64_t start_##kind(Message message) { \
        return start_named(name_of(message));       \
    }                                               \
    static int push_##kind(Message message) {       \
        return range_push(NULL, name_of(message));  \
    }
#define HANDLES(kind, Text, name_of)                          \
    static uintptr_t domain_##kind(Text text) {               \
        return name_of(text);                                 \
    }                                                         \
    static uintptr_t string_##kind(void *domain, Text text) { \
        (void)domain;                                         \
        return name_of(text);                                 \
    }
TAKING(attributes, const struct attributes *, name_in)
TAKING(ascii, const char *, range_name)
TAKING(wide, const wchar_t *, wide_name)
HANDLES(ascii, const char *, range_name)
HANDLES(wide, const wchar_t *, wide_name)

static int pop(void) {
    return range_pop(NULL);
}

static uint64_t start_in(void *domain, const struct attributes *attributes) {
    (void)domain;
    return start_attributes(attributes);
}

static void end_in(void *domain, uint64_t key) {
    (void)domain;
    range_end(key);
}

static int push_in(void *domain, const struct attributes *attributes) {
    return range_push(domain, name_in(attributes));
}

static const struct {
    int module;
    unsigned slot;
    void *function;
} ours[] = {
    {CORE_MODULE, 4, start_attributes}, {CORE_MODULE, 5, start_ascii},
    {CORE_MODULE, 6, start_wide},       {CORE_MODULE, 7, range_end},
    {CORE_MODULE, 8, push_attributes},  {CORE_MODULE, 9, push_ascii},
    {CORE_MODULE, 10, push_wide},       {CORE_MODULE, 11, pop},
    {DOMAINS_MODULE, 2, start_in},      {DOMAINS_MODULE, 3, end_in},
    {DOMAINS_MODULE, 4, push_in},       {DOMAINS_MODULE, 5, range_pop},
    {DOMAINS_MODULE, 10, string_ascii}, {DOMAINS_MODULE, 11, string_wide},
    {DOMAINS_MODULE, 12, domain_ascii}, {DOMAINS_MODULE, 13, domain_wide},
};

/* Called once by each library that was built with NVTX. */
EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
    const struct callbacks *callbacks = get_table(CALLBACKS_TABLE);
    if (!callbacks || !ls_log_start("ranges"))
        return 0;
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
        Function ***slots = NULL;
        unsigned count = 0;
        if (callbacks->get_slots(ours[i].module, &slots, &count) && ours[i].slot < count)
            *slots[ours[i].slot] = (Function *)ours[i].function;
    }
    return 1;
}
