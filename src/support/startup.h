// LLVM keeps one list of targets for the process, which both libclang and the code generator fill
// in when they start, and which has no lock of its own. They start between these two calls.
#pragma once

void startup_lock(void);
void startup_unlock(void);
