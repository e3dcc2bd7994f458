#include <string.h>

#include "commands/list.h"
#include "flags.h"
#include "help.h"
#include "report.h"
#include "system.h"

enum { SUCCESS, FAILURE, BAD_USAGE };

#define ADDRESS(name) &name##_command,
static const command *const commands[] = {FOR_EACH_COMMAND(ADDRESS) NULL};
#undef ADDRESS

static bool carry_out(job *task) {
    const command *chosen = task->command;
    if (task->help) {
        help_print_command(chosen);
        return true;
    }
    system_watch_signals();
    return job_connect(task) && chosen->run(task) &&
           (!task->json || !chosen->report ||
            report_print(report_to_json(chosen->report(), task->report), &task->why));
}

static int run_command(const command *chosen, int argc, char **argv) {
    job task;
    int status = SUCCESS;
    const bool begun = job_begin(&task, chosen);
    if (begun && !flags_parse(&task, argc, argv)) {
        tell("%s; see besag %s --help", task.why.message, chosen->name);
        status = BAD_USAGE;
    } else if (!begun || !carry_out(&task)) {
        tell("%s", task.why.message);
        status = FAILURE;
    }
    job_end(&task);
    return status;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        tell("name a command; see besag --help");
        return BAD_USAGE;
    }
    const char *word = argv[1];
    for (const command *const *each = commands; *each; each++)
        if (strcmp(word, (*each)->name) == 0)
            return run_command(*each, argc - 1, argv + 1);

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        help_print_overview(commands);
    } else if (strcmp(word, "--version") == 0) {
        printf("besag %s\n", besag_version());
    } else if (strcmp(word, "--manual") == 0) {
        help_print_manual(commands);
    } else if (strcmp(word, "--completion") == 0) {
        help_print_completion(commands);
    } else {
        tell("'%s' is not a command; see besag --help", word);
        return BAD_USAGE;
    }
    return SUCCESS;
}

int main(int argc, char **argv) {
    const int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    tell("standard output could not be written");
    return FAILURE;
}
