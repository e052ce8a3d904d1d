// What is different in a checked call of a kernel for a GPU.
#include "call/call.h"
#include "runtime/kernel.h"

static bool is_on_card(const ft_call *call, int param) {
  const DLTensor *tensor = ft_call_tensor(call, param);
  return tensor && tensor_is_on_card(tensor);
}

bool call_can_read(const ft_call *call, const Array *array) {
  if (is_on_card(call, array->param))
    return false;
  return !call->is_for_card || array->buffer->data || ft_call_tensor(call, array->param);
}

void call_require_host(const ft_call *call) {
  for (int i = 0; i < call->func->params.count; i++)
    if (is_on_card(call, i))
      fail(call->ctx, FT_INVALID,
           "`%s` is on a card, and must be in the CPU's memory for all but running a kernel for "
           "the device `cuda`",
           call->func->params.at[i].var->name);
}

ft_status call_kernel(const ft_call *call, const ft_kernel *kernel, const Value *values,
                      ft_outcome *outcome) {
  if (!kernel->gpu && kernel->options.device == FT_DEVICE_CPU)
    return ft_kernel_call(kernel, values, outcome);
  AddressRange sizes[call->func->params.count + 1];
  int count = 0;
  for (int i = 0; i < call->func->params.count; i++)
    if (ft_call_tensor(call, i))
      sizes[count++] = (AddressRange){values[i].u, values[i].u + call->arguments[i].bytes};
  gpu_lend_sizes(sizes, count);
  ft_status status = ft_kernel_call(kernel, values, outcome);
  gpu_lend_sizes(NULL, 0);
  return status;
}
