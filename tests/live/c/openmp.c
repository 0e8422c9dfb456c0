/* Each thread prints its number, the size of its mask and its CPU. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>

int main(void) {
#pragma omp parallel
    {
        cpu_set_t mask;
        sched_getaffinity(0, sizeof mask, &mask);
        printf("%d %d %d\n", omp_get_thread_num(), CPU_COUNT(&mask), sched_getcpu());
    }
}
