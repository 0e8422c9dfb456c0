/* Says how many CPUs threads and children have. It starts with CPUs 200 to 215. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>
#include <wordexp.h>

static pthread_barrier_t meeting;
static char *self;

static cpu_set_t only(int cpu) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    return mask;
}

static void pin(pid_t who, int cpu) {
    cpu_set_t mask = only(cpu);
    if (sched_setaffinity(who, sizeof mask, &mask)) perror("pin");
}

static int count(pid_t who) {
    cpu_set_t mask;
    return sched_getaffinity(who, sizeof mask, &mask) ? -1 : CPU_COUNT(&mask);
}

static void *say(void *what) {
    printf("%s: %d\n", (char *)what, count(0));
    return NULL;
}

static int say_in_c11(void *what) { return say(what) != NULL; }

static void *say_later(void *what) {
    pthread_barrier_wait(&meeting);
    return say(what);
}

static void say_status(char *what, char *path) {
    char line[4096];
    FILE *status = fopen(path, "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "Cpus_allowed_list:\t", 19) == 0) printf("%s: %s", what, line + 19);
    fclose(status);
}

static void *pinned(void *unused) {
    pthread_t thread;
    thrd_t c11_thread;
    cpu_set_t mask;
    pin(0, 201);

    pthread_create(&thread, NULL, say_later, "a thread of a pinned thread");
    pthread_getaffinity_np(thread, sizeof mask, &mask);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    printf("the same, as its maker sees it at once: %d\n", CPU_COUNT(&mask));
    thrd_create(&c11_thread, say_in_c11, "a C11 thread of a pinned thread");
    thrd_join(c11_thread, NULL);

    int gate[2];
    if (pipe(gate)) abort();
    pid_t child = fork();
    if (child == 0) _exit(read(gate[0], &mask, 1) != 1 || say("a fork of a pinned thread"));
    int seen = count(child);
    if (write(gate[1], "", 1) != 1) abort();
    waitpid(child, NULL, 0);
    printf("the same, as its parent sees it at once: %d\n", seen);
    posix_spawn(&child, self, NULL, NULL, (char *[]){self, "a spawned child of a pinned thread", NULL}, environ);
    waitpid(child, NULL, 0);

    say_status("/proc/self, which is the main thread", "/proc/self/status");
    say_status("/proc/thread-self", "/proc/thread-self/status");
    return unused;
}

static void bind_by_attributes(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    cpu_set_t mask = only(250);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof mask, &mask);
    pthread_create(&thread, &attributes, say, "a thread that is bound by its attributes");
    pthread_join(thread, NULL);
    mask = only(300);
    pthread_attr_setaffinity_np(&attributes, sizeof mask, &mask);
    printf("a thread whose attributes name no CPU of the node: %s\n",
           strerror(pthread_create(&thread, &attributes, say, "")));
}

static void pin_children(void) {
    pid_t child = vfork();
    if (child == 0) {
        pin(0, 202);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    say("a parent whose child of vfork pins itself");

    int kept = 0;
    for (int round = 0; round < 40; round++) {
        posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "100", NULL}, environ);
        pin(child, 202);
        kept += count(child) == 1;
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    printf("children that kept a mask which they were given at once: %d\n", kept);
}

static void start_shells(void) {
    wordexp_t words;
    if (system("./masks system") || pclose(popen("./masks popen", "w"))) abort();
    if (wordexp("\"$(./masks wordexp)\"", &words, 0) == 0) puts(words.we_wordv[0]);
    clearenv();
    if (system("./masks 'system with no environment'")) abort();
}

static int closes(int file) { return fcntl(file, F_GETFD) & FD_CLOEXEC; }

static void ask_in_other_ways(void) {
    pthread_attr_t attributes;
    cpu_set_t mask;
    unsigned cpu = 0, node = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getaffinity_np(&attributes, sizeof mask, &mask);
    printf("pthread_getattr_np: %d\n", CPU_COUNT(&mask));
    getcpu(&cpu, &node);
    printf("getcpu: %u on NUMA node %u\n", cpu, node);
    cpu = node = 0;
    syscall(SYS_getcpu, &cpu, &node, NULL);
    printf("the system call: %u on NUMA node %u\n", cpu, node);
    errno = 0;
    sched_getaffinity(0, 36, &mask);
    printf("a size that is no multiple of a long: %s\n", strerror(errno));
    char *status = "/proc/self/status";
    printf("closed on exec: %d %d %d %d\n", closes(open(status, O_RDONLY | O_CLOEXEC)), closes(open(status, O_RDONLY)),
           closes(fileno(fopen(status, "re"))), closes(fileno(fopen(status, "r"))));
}

static void *execute(void *unused) {
    pin(0, 204);
    execl(self, self, "a program that another thread executes", "and its CPU", NULL);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (argc == 2) return say(argv[1]) != NULL;
    if (argc == 3) return printf("%s: %d of %d\n", argv[1], count(0), sched_getcpu()) < 0;
    self = argv[0];
    setbuf(stdout, NULL);
    pthread_barrier_init(&meeting, NULL, 2);

    pthread_create(&thread, NULL, pinned, NULL);
    pthread_join(thread, NULL);
    say("the main thread, beside a pinned one");
    bind_by_attributes();
    pin_children();

    pthread_create(&thread, NULL, say_later, "an older thread, after the main thread pins itself");
    pin(0, 203);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    start_shells();
    ask_in_other_ways();

    pthread_create(&thread, NULL, execute, NULL);
    pthread_join(thread, NULL);
    return 1;
}
