/* Catching the fault here would take a signal handler, and those belong to the program that gpipe
 * is a part of. So the work runs in a child as posix_spawn makes one: it has the caller's memory
 * and borrows its thread's state, while that thread waits, but its handlers are its own. It sends
 * no SIGCHLD, and a plain wait() does not see it. */
#include "engine/formats/czi/guard.h"

#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 64 << 10 };

typedef struct {
    bool (*work)(void *context);
    void *context;
    bool succeeded;
} guarded_job;

static void leave(int signal_number) {
    (void)signal_number;
    _exit(1);
}

static int run_child(void *argument) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    guarded_job *job = argument;
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(faults[i], &(struct sigaction){.sa_handler = leave}, NULL);
        sigaddset(&caught, faults[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
    job->succeeded = job->work(job->context);
    return 0;
}

bool gp_run_guarded(bool (*work)(void *context), void *context) {
    _Alignas(64) char stack[STACK_BYTES];
    guarded_job job = {work, context};
    /* The caller's handlers must not run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child =
        clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, &job);
    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* A limit on processes is no reason to refuse a sound file. */
    return child > 0 ? job.succeeded : work(context);
}
