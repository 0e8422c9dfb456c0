/* What a program with an emptied environment can see of the shells that the C library starts for it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

int main(void) {
    char line[100];
    wordexp_t words;
    setbuf(stdout, NULL);
    clearenv();
    setenv("OWN", "a 'b' \\c", 1);
    printf("%d\n", system(NULL) != 0);
    printf("%x\n", system("echo \"it's $0 with $#\"; printf '%s\\n' \"$OWN\" # remark\nexit 3"));
    printf("%x\n", system("kill -TERM $$"));
    printf("%x\n", system(""));
    printf("%x\n", system("exec 2>/dev/null; no-such-program"));
    FILE *pipe = popen("echo $PPID; exit 4", "r");
    printf("%d\n", atoi(fgets(line, sizeof line, pipe)) == getpid());
    printf("%x\n", pclose(pipe));
    if (wordexp("$(echo one) ${NEW=two}", &words, 0) == 0) printf("%s %s\n", words.we_wordv[0], words.we_wordv[1]);
    for (char **entry = environ; *entry; entry++) puts(*entry);
}
