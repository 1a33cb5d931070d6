// Runs each job in a process of its own, so that a crash or a hang costs only that job.
#pragma once

#include "entry.h"
#include "program.h"
#include "tiles.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace harness {

inline void need(bool done, const char *what) {
    if (done)
        return;
    perror(what);
    exit(1);
}

// As engine/verify/run.lua numbers them.
constexpr void (*ways[])(Numbers &, const Kernel *) = {check_moves, check_copies, check_tiles, check_entry,
                                                       check_program};

// What a model prints goes to a log of limited size, apart from the verdicts.
inline int run_apart(Numbers job, const Kernel *kernels, int log) {
    *model::verdict = {};
    need(ftruncate(log, 0) == 0 && fflush(stdout) == 0, "cannot start a job");
    pid_t child = fork();
    need(child >= 0, "cannot start a job");
    if (child == 0) {
        const rlimit no_core = {0, 0}, log_size = {1 << 20, 1 << 20};
        setrlimit(RLIMIT_CORE, &no_core);
        setrlimit(RLIMIT_FSIZE, &log_size);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        ways[job.next()](job, kernels);
        model::verdict->passed = true;
        _exit(0);
    }
    int status;
    need(waitpid(child, &status, 0) == child, "cannot wait for a job");
    return status;
}

inline void explain_sudden_end(int status, int log) {
    model::Verdict &verdict = *model::verdict;
    bool hung = WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM);
    char printed[400] = "";
    need(pread(log, printed, sizeof printed - 1, 0) >= 0, "cannot read the log");
    snprintf(verdict.kind, sizeof verdict.kind, "%s", hung ? "hang" : "crash");
    snprintf(verdict.message, sizeof verdict.message, "%s%s%s",
             hung                  ? "the kernel did not return in time"
             : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                   : "the kernel ended the program",
             printed[0] ? ", after printing: " : "", printed);
}

// The file of jobs holds, for each, its case, its length and its numbers; a case of 0 ends it.
// This prints `verdict JOB PLACE KIND:MESSAGE` for each job, except for those of a case that has failed already.
inline int run_jobs(const char *jobs_path, const char *log_path, const Kernel *kernels) {
    struct stat file;
    int jobs = open(jobs_path, O_RDONLY), log = open(log_path, O_RDWR | O_CREAT | O_APPEND, 0600);
    need(jobs >= 0 && log >= 0 && fstat(jobs, &file) == 0, "cannot open the jobs");
    void *numbers = mmap(nullptr, file.st_size, PROT_READ, MAP_PRIVATE, jobs, 0);
    void *shared = mmap(nullptr, sizeof(model::Verdict), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    need(numbers != MAP_FAILED && shared != MAP_FAILED, "cannot map the jobs");
    model::Verdict &verdict = *(model::verdict = static_cast<model::Verdict *>(shared));
    Numbers all = {static_cast<const size_t *>(numbers)};
    for (size_t index = 1, failed_case = 0, its_case; (its_case = all.next()) != 0; index++) {
        Numbers job = {all.list(all.next())};
        if (its_case == failed_case)
            continue;
        int status = run_apart(job, kernels, log);
        if (!verdict.passed && !verdict.kind[0])
            explain_sudden_end(status, log);
        failed_case = verdict.passed ? 0 : its_case;
        for (char *letter = verdict.message; *letter; letter++)
            *letter = *letter >= ' ' && *letter <= '~' ? *letter : ' ';
        printf("\nverdict %zu %lld %s:%s\n", index, static_cast<long long>(verdict.place),
               verdict.passed ? "passed" : verdict.kind, verdict.message);
    }
    return 0;
}

} // namespace harness
