// The thread's stream. Every emitted object defines these two functions as well, weakly, so that a
// program has one stream for all its kernels.
#include <ft/gpu.h>

#ifdef FT_IN_OBJECT
#pragma weak ft_set_cuda_stream
#pragma weak ft_cuda_stream
#endif

static _Thread_local void *thread_stream;

void ft_set_cuda_stream(void *stream) {
  thread_stream = stream;
}

void *ft_cuda_stream(void) {
  return thread_stream;
}
