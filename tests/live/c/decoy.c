/* Takes the place of one of Slurm's programs, where a script will not do. */
#include <stdio.h>

int main(void) { puts("decoy"); }
