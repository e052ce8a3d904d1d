// The host's side of a call on a GPU. A kernel's compiled entry calls the `ft_device_` functions,
// in the order in which they are declared here.
//
// The files that implement this header, which are all here but binding.c, are built twice: into the
// library, and into bitcode that is linked into each emitted object. So they use nothing but the C
// library.
//
// A failure sticks: the functions that follow it do nothing, and ft_device_end frees
// what the call holds and returns its status.
#pragma once

#include "lower/device/array_uses.h"

#include <ft/gpu.h>
#include <pthread.h>

typedef uint64_t Address; // on the host or on the device, which share one range of addresses

typedef struct {
  Address begin, end;
} AddressRange;

// A kernel's device code is one block of constant data, and these offsets count from its start.
typedef struct {
  int32_t name_at, threads[3], shared_bytes, arg_count;
} DeviceFunction;
typedef struct {
  int32_t ptx_at, function_count;
  DeviceFunction functions[];
} DeviceImage;

typedef struct {
  int function;
  int64_t grid[3];
  const int64_t *args; // each in the first bytes of its element
} Launch;

typedef struct GpuCall GpuCall;

// A card, or the emulator. Work is done in the order in which it is asked for.
typedef const struct {
  // Whether the address is the device's. If so and `mapped` is not null, what may be read around
  // it.
  bool (*owns)(GpuCall *call, Address address, AddressRange *mapped);
  // 0 if there is no memory, which is no failure.
  Address (*allocate)(GpuCall *call, size_t size);
  void (*release)(GpuCall *call, Address block); // even after a failure
  void (*put)(GpuCall *call, Address to, const void *from, size_t size);
  void (*get)(GpuCall *call, void *to, Address from, size_t size); // waits for the bytes
  void (*launch)(GpuCall *call, const Launch *launch);
  void (*finish)(GpuCall *call, bool waits); // even after a failure
} Device;

// What lasts from one call of a kernel to the next.
typedef struct {
  Device *device;
  void *state; // the device's, under the lock
  pthread_mutex_t lock;
} GpuKernel;

// An array on the host, and its copy on the device.
typedef struct {
  const char *name;
  Address base;       // the pointer that the kernel knows it by
  AddressRange bytes; // that may be accessed
  int element_size;
  bool is_written, gives_range;
  bool is_whole;     // the caller has said that all those bytes are the array's
  bool is_on_device; // so it is listed only until the copies are made, to find overlaps
  Address block;     // the allocation, if this is the first array in it
  Address copy;      // of the first of `bytes`
  char *before;      // what the bytes held, unless it is whole
} HostArray;

// Bytes that the host has fetched for its own reading.
enum { WINDOW_COUNT = 4 };
typedef struct {
  AddressRange range;
  char *fetched; // null where they are on the host anyway
} Window;

struct GpuCall {
  GpuKernel *kernel;
  const DeviceImage *image;
  void *session; // the device's
  HostArray *arrays;
  int array_count;
  const char *unbounded; // an array on the host of which nobody knows how much to copy
  bool has_device_arrays;
  AddressRange *scratch;
  int scratch_count;
  Window windows[WINDOW_COUNT];
  int oldest_window;
  bool has_launched;
  ft_status status;
  ft_place place;
  char reason[1024];
};

void ft_device_begin(GpuKernel *kernel, const DeviceImage *image);
// Whether the array at `base` is on the host and its size is unknown, so that its range is needed.
int ft_device_wants_range(const void *base);
// False if an array that was announced as giving a range overlaps one that is written. A scan
// might then be led to cells that the kernel never reads.
int ft_device_may_scan(void);
// Announces an array. Of its elements, those from `begin` to `end` may be accessed; `begin` is
// INT64_MIN if that is not known.
void ft_device_array(const char *name, const void *base, int64_t begin, int64_t end,
                     int element_size, int uses);
// Copies those that are on the host. Arrays that overlap there overlap alike on the device.
// If it is not known how much to copy, the call fails. But if the entry has loops for the CPU, and
// no array is on the device, this returns 1 instead, and the entry runs those.
int ft_device_copy_in(int has_cpu_loops);
// Where the device finds the array that was announced with this base.
void *ft_device_address(const void *base);
// These four are described in lower/device/device.h. A read may also be of the host's memory.
void *ft_device_allocate(int64_t size);
int32_t ft_device_launch(int32_t function, int64_t x, int64_t y, int64_t z, const int64_t *args);
int32_t ft_device_read(void *to, const void *from, int64_t size);
void ft_device_free(void *block);
// Copies back what was written to the host's arrays.
int ft_device_end(void);

// For the rest of the library.

// This thread's call. After it has ended, it still tells how.
GpuCall *gpu_call(void);
// Says which bytes belong to the arrays of this thread's next calls, until it is given no list.
void gpu_lend_sizes(const AddressRange *arrays, int count);

// For the devices, and the files of this folder.

// Only the first failure of a call is kept.
void gpu_fail(GpuCall *call, ft_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Room for one more element at the end of `list`; null after a failure, which frees nothing.
void *gpu_grow(GpuCall *call, void *list, int count, size_t size);
void gpu_forget_reads(GpuCall *call);
// Copies back and frees the arrays.
void gpu_copy_out(GpuCall *call);

extern Device cuda_device;
// For all that is on the stream. The call must have used the card.
void cuda_wait(GpuCall *call);
// Unloads the kernel from each card that it has run on.
void cuda_unload(GpuKernel *kernel);
// The compute capability of the card that a call would use now, such as 90; 0 without one.
int cuda_capability(void);
