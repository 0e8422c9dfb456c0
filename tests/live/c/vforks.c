/* Starts programs as Python's subprocess does, and says how much its own memory grew. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static long pages_after(int children) {
    long pages = -1;
    while (children--) {
        if (vfork() == 0) _exit(execl("/bin/true", "true", NULL));
        wait(NULL);
    }
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (fscanf(sizes, "%ld", &pages) != 1) _exit(1);
    fclose(sizes);
    return pages;
}

int main(void) {
    long before = pages_after(1);
    printf("grew by %ld pages\n", pages_after(50) - before);
}
