/* Uses what the preloaded library replaces, and prints "1 1". With an argument, it writes beyond a buffer. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) { return "detect_leaks=0"; }
#endif

static void *count(void *result) {
    cpu_set_t mask;
    sched_getaffinity(0, sizeof mask, &mask);
    *(int *)result = CPU_COUNT(&mask);
    fclose(fopen("/proc/self/status", "r"));
    pthread_exit(NULL);
}

int main(int argc, char **argv) {
    int *counts = calloc(2, sizeof(int));
    if (argv[1]) counts[argc] = 1;

    /* A task is given a new mask, so that its threads have one to inherit. */
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(getenv("SLURM_PROCID") ? 100 : sched_getcpu(), &mask);
    if (sched_setaffinity(0, sizeof mask, &mask)) return 1;

    pthread_t threads[2];
    for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, count, &counts[index]);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    if (fork() == 0) _exit(0);
    wait(NULL);
    printf("%d %d\n", counts[0], counts[1]);
    free(counts);
    unsetenv("LD_PRELOAD");
    return system("true");
}
