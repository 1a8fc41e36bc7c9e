/* Forks while another thread uses the tracers' shared code. Each child then uses it too. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capturing.h"

static void use_the_log(void) {
    ls_name("a kernel");
    ls_capture_reserve(0);
}

static void *keep_busy(void *unused) {
    for (;;)
        use_the_log();
    return unused;
}

int main(void) {
    pthread_t thread;
    if (!ls_log_start("opencl") || pthread_create(&thread, NULL, keep_busy, NULL))
        return 2;
    for (int i = 0, status; i < 200; i++) {
        if (fork() == 0) {
            alarm(20);
            use_the_log();
            _exit(0);
        }
        if (wait(&status) < 0 || status)
            return 1;
    }
    return 0;
}
