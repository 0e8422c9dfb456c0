/* Calls what the preloaded library replaces from a thread with the least stack that there can be. */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *nothing(void *unused) { return unused; }

static void succeeds(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void *work(void *unused) {
    /* The program's own share of the stack. */
    volatile char own[4000];
    own[0] = own[sizeof own - 1] = 0;

    char *words[] = {"/bin/true", NULL};
    struct stat status;
    cpu_set_t mask;
    pthread_t thread;
    pthread_attr_t attributes;
    pid_t child;
    unsigned cpu, node;
    assert(sched_getaffinity(getppid(), sizeof mask, &mask) == 0);
    assert(sched_getaffinity(0, sizeof mask, &mask) == 0);
    if (getenv("SLURM_PROCID")) CPU_SET(100, &mask);
    assert(sched_setaffinity(0, sizeof mask, &mask) == 0);
    assert(sched_setaffinity(getpid(), sizeof mask, &mask) == 0);
    assert(getcpu(&cpu, &node) == 0);
    assert(pthread_getattr_np(pthread_self(), &attributes) == 0);
    assert(fclose(fopen("/proc/self/status", "r")) == 0);
    close(open("/sys/devices/system/node/online", O_RDONLY));
    assert(stat("/usr/bin/sinfo", &status) == 0);
    assert(gethostbyname("n1"));

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    pthread_attr_setaffinity_np(&attributes, sizeof mask, &mask);
    assert(pthread_create(&thread, &attributes, nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    assert(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    succeeds(child);
    if ((child = fork()) == 0) _exit(execl(words[0], words[0], NULL));
    succeeds(child);
    if ((child = vfork()) == 0) _exit(execv(words[0], words));
    succeeds(child);
    assert(system("true") == 0 && pclose(popen("true", "r")) == 0);
    execl("/bin/echo", "echo", "done", NULL);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    assert(pthread_create(&thread, &attributes, work, NULL) == 0);
    pthread_join(thread, NULL);
    return 1;
}
