// As much of NVIDIA's driver interface as a call needs, so that building takes no toolkit. A test
// compares every type, number and symbol with cuda.h.
#pragma once

#include <stddef.h>

typedef unsigned CudaResult;
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUstream_st *CudaStream;

// X(our name, cuda.h's, value)
#define DRIVER_CONSTANTS(X)                                                                        \
  X(DRIVER_NO_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                 \
  X(DRIVER_NO_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)                                            \
  X(CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                            \
  X(CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                            \
  X(POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                      \
  X(POINTER_CARD, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                          \
  X(MEMORY_OF_CARD, CU_MEMORYTYPE_DEVICE, 2)                                                       \
  X(ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER, 5)                                                         \
  X(ERROR_LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                         \
  X(MOST_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)

// X(name, what cuda.h adds to it to make the symbol, parameters)
// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuGetErrorName, "", (CudaResult, const char **))                                               \
  X(cuGetErrorString, "", (CudaResult, const char **))                                             \
  X(cuInit, "", (unsigned))                                                                        \
  X(cuDeviceGet, "", (int *, int))                                                                 \
  X(cuDeviceGetAttribute, "", (int *, unsigned, int))                                              \
  X(cuDevicePrimaryCtxRetain, "", (CudaContext *, int))                                            \
  X(cuDevicePrimaryCtxRelease, "_v2", (int))                                                       \
  X(cuCtxGetDevice, "", (int *))                                                                   \
  X(cuCtxPushCurrent, "_v2", (CudaContext))                                                        \
  X(cuCtxPopCurrent, "_v2", (CudaContext *))                                                       \
  X(cuCtxSynchronize, "", (void))                                                                  \
  X(cuModuleLoadDataEx, "", (CudaModule *, const void *, unsigned, unsigned *, void **))           \
  X(cuModuleUnload, "", (CudaModule))                                                              \
  X(cuModuleGetFunction, "", (CudaFunction *, CudaModule, const char *))                           \
  X(cuFuncSetAttribute, "", (CudaFunction, unsigned, int))                                         \
  X(cuLaunchKernel, "", (CudaFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                         unsigned, CudaStream, void **, void **))                                  \
  X(cuPointerGetAttributes, "", (unsigned, unsigned *, void **, CudaAddress))                      \
  X(cuMemGetAddressRange, "_v2", (CudaAddress *, size_t *, CudaAddress))                           \
  X(cuMemAllocAsync, "", (CudaAddress *, size_t, CudaStream))                                      \
  X(cuMemFreeAsync, "", (CudaAddress, CudaStream))                                                 \
  X(cuMemcpyHtoDAsync, "_v2", (CudaAddress, const void *, size_t, CudaStream))                     \
  X(cuMemcpyDtoHAsync, "_v2", (void *, CudaAddress, size_t, CudaStream))                           \
  X(cuStreamSynchronize, "", (CudaStream))
// clang-format on

#define DRIVER_CONSTANT(name, theirs, value) name = (value),
enum { DRIVER_CONSTANTS(DRIVER_CONSTANT) };

// NOLINTNEXTLINE(bugprone-macro-parentheses): `parameters` is a list of types
#define DRIVER_FIELD(name, suffix, parameters) CudaResult(*name) parameters;
typedef struct {
  DRIVER_FUNCTIONS(DRIVER_FIELD)
  char flaw[512]; // why it cannot be used; empty if it can
} Driver;

// Loads and starts the driver, once in the process.
const Driver *cuda_driver(void);
// "CUDA_ERROR_NO_DEVICE (no CUDA-capable device is detected)"
void cuda_describe(const Driver *driver, CudaResult result, char *text, size_t size);
