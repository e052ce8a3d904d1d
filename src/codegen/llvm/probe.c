// LLVM ends the process when it meets an intrinsic that the CPU lacks, and has no way to ask first.
// So LLVM text that a user wrote is compiled once in a child process, which may die.
#include "codegen/llvm/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/ErrorHandling.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Another thread may have held one of LLVM's locks at the fork, and then the child never ends.
enum { PATIENCE_SECONDS = 10 };

// In the child, standard error is the pipe. An empty answer means that nothing was wrong.
static void answer(const char *reason) {
  _exit(write(STDERR_FILENO, reason, strlen(reason)) < 0);
}

static void answer_signal(int number) {
  answer(number == SIGALRM ? "" : "its code generator crashes");
}

static void catch_signals(void) {
  static const int numbers[] = {SIGALRM, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  sigset_t set;
  sigemptyset(&set);
  for (int i = 0; i < COUNT_OF(numbers); i++) {
    signal(numbers[i], answer_signal);
    sigaddset(&set, numbers[i]);
  }
  sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void compile_in_child(IrWriter *t, LLVMTargetMachineRef machine, LLVMValueRef function) {
  catch_signals();
  alarm(PATIENCE_SECONDS);
  LLVMResetFatalErrorHandler();
  LLVMInstallFatalErrorHandler(answer);
  for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f))
      LLVMSetLinkage(f, f == function ? LLVMExternalLinkage : LLVMAvailableExternallyLinkage);
  LLVMMemoryBufferRef buffer;
  char *message;
  LLVMTargetMachineEmitToMemoryBuffer(machine, t->module, LLVMObjectFile, &message, &buffer);
  answer("");
}

// Without a pipe or a child, it finds no reason.
const char *llvm_probe(IrWriter *t, LLVMTargetMachineRef machine, LLVMValueRef function) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC))
    return NULL;
  pid_t child = fork();
  if (!child) {
    dup2(ends[1], STDERR_FILENO);
    compile_in_child(t, machine, function);
  }
  close(ends[1]);
  char reason[256] = "";
  while (read(ends[0], reason, sizeof reason - 1) < 0 && errno == EINTR)
    continue;
  close(ends[0]);
  while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
    continue;
  return *reason ? arena_substring(t->arena, reason, strcspn(reason, "\n")) : NULL;
}
