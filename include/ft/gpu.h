// Running on an NVIDIA card, or on the emulator of one.
//
// A kernel for FT_DEVICE_CUDA is called like any other. Each array may be in the card's memory,
// where it is used in place, or in the host's, from where it is copied for the call. A call that
// copies nothing and has no result may return before the card has finished.
#ifndef FT_GPU_H
#define FT_GPU_H

#include <ft/kernel.h>

// Sets the CUstream or cudaStream_t on which this thread's calls run, which is at first the default
// one. An emitted object defines this function and the next as well.
FT_API void ft_set_cuda_stream(void *stream);
// Returns this thread's stream.
FT_API void *ft_cuda_stream(void);

// How the warps of a kernel use memory at one place of its source. Only the library makes these.
typedef struct ft_gpu_access {
  ft_place place;
  const char *array;
  bool is_shared, is_write;
  // For the card's main memory, sectors of 32 bytes; for shared memory, passes over its banks.
  // These are what the sampled accesses took, and what as many bytes take at best.
  int64_t taken, least;
  bool is_wasteful; // it is not coalesced, or it has bank conflicts
  // It is not coalesced, but the warp's other accesses in the same trip use the rest of its
  // sectors, as those to the fields of a struct do. So no more of the card's memory is moved than
  // needed.
  bool is_interleaved;
} ft_gpu_access;

// What the emulator has counted in this kernel's calls so far, by position from 0; null past the
// last, and for another device. It samples the first block of each launch.
FT_API const ft_gpu_access *ft_kernel_gpu_access(const ft_kernel *kernel, int index);

#endif
