/* launch PROGRAM ARGUMENT...: a command's best time and its peak memory. A child inherits its
 * parent's peak, so the parent must be this small. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

static void run(void *state) {
    char **words = state;
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status;
    require(posix_spawn(&child, words[0], &quiet, NULL, words, environ) == 0,
            "the command did not start");
    require(waitpid(child, &status, 0) == child && status == 0, "the command failed");
    posix_spawn_file_actions_destroy(&quiet);
}

int main(int count, char **arguments) {
    require(count > 1, "usage: launch PROGRAM ARGUMENT...");
    const double seconds = best_time(run, arguments + 1);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("{\"seconds\": %g, \"peak_bytes\": %ld}\n", seconds, 1024 * usage.ru_maxrss);
}
