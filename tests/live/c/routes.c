/* routes ROUTE kept|emptied PROGRAM: starts a program through one of the C library's functions. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

/* Older C libraries lack it, and the preloaded library then provides it. */
int execveat(int, const char *, char *const[], char *const[], int) __attribute__((weak));

#define ROUTE(name) if (strcmp(argv[1], #name) == 0)

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    char *program = argv[3], *words[] = {program, NULL}, *nothing[] = {NULL}, **env = environ, text[4096];
    pid_t child;
    if (strcmp(argv[2], "emptied") == 0) {
        clearenv();
        env = nothing;
    }
    ROUTE(execl) execl(program, program, NULL);
    ROUTE(execle) execle(program, program, NULL, env);
    ROUTE(execlp) execlp(program, program, NULL);
    ROUTE(execv) execv(program, words);
    ROUTE(execve) execve(program, words, env);
    ROUTE(execvp) execvp(program, words);
    ROUTE(execvpe) execvpe(program, words, env);
    ROUTE(fexecve) fexecve(open(program, O_RDONLY), words, env);
    ROUTE(execveat) execveat(open("/", O_PATH), program + 1, words, env, 0);
    ROUTE(execveat_of_file) execveat(open(program, O_PATH), "", words, env, AT_EMPTY_PATH);
    ROUTE(syscall_execve) syscall(SYS_execve, program, words, env);
    ROUTE(syscall_execveat) syscall(SYS_execveat, AT_FDCWD, program, words, env, 0);
    ROUTE(posix_spawn) posix_spawn(&child, program, NULL, NULL, words, env);
    ROUTE(posix_spawnp) posix_spawnp(&child, program, NULL, NULL, words, env);
    ROUTE(system) return system(program);
    ROUTE(popen) return pclose(popen(program, "w"));
    ROUTE(wordexp) {
        wordexp_t expanded;
        snprintf(text, sizeof text, "\"$(%s 2>&1; :)\"", program);
        if (wordexp(text, &expanded, 0) == 0) puts(expanded.we_wordv[0]);
    }
    wait(NULL);
}
