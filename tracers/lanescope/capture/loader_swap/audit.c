/* Some OpenCL loaders, such as the CUDA toolkit's, ignore layers. Through the dynamic linker's
 * audit interface, a program that is about to load one gets $LANESCOPE_OPENCL_LOADER instead,
 * whether it is linked to it or opens it by path. Any other loader is left alone, since it may
 * look for drivers in places of its own.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static bool ignores_layers(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (bytes == MAP_FAILED)
        return false;
    /* A driver that calls itself libOpenCL looks for no vendors, and must stay. */
    bool ignores =
        memmem(bytes, size, "OpenCL/vendors", 14) && !memmem(bytes, size, "OPENCL_LAYERS", 13);
    munmap(bytes, size);
    return ignores;
}

EXPORT unsigned la_version(unsigned version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT char *la_objsearch(const char *path, uintptr_t *cookie, unsigned origin) {
    (void)cookie;
    (void)origin;
    const char *name = strrchr(path, '/');
    char *better = getenv("LANESCOPE_OPENCL_LOADER");
    bool swap = better && name && strncmp(name, "/libOpenCL", 10) == 0 && ignores_layers(path);
    return swap ? better : (char *)path;
}
