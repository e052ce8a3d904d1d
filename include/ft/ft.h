// Finetile: checked loop schedules for tensor kernels written in C. This includes the whole API.
#ifndef FT_FT_H
#define FT_FT_H

#include <ft/affine.h>
#include <ft/auto.h>
#include <ft/builder.h>
#include <ft/call.h>
#include <ft/compare.h>
#include <ft/context.h>
#include <ft/dataflow.h>
#include <ft/emit.h>
#include <ft/explain.h>
#include <ft/gpu.h>
#include <ft/grad.h>
#include <ft/idioms.h>
#include <ft/instructions.h>
#include <ft/kernel.h>
#include <ft/loops.h>
#include <ft/machine.h>
#include <ft/modulo.h>
#include <ft/ops.h>
#include <ft/optimize.h>
#include <ft/pipeline.h>
#include <ft/product.h>
#include <ft/program.h>
#include <ft/query.h>
#include <ft/recurrences.h>
#include <ft/regions.h>
#include <ft/schedule.h>
#include <ft/script.h>
#include <ft/select.h>
#include <ft/serial.h>
#include <ft/solve.h>
#include <ft/source.h>
#include <ft/stages.h>
#include <ft/stencil.h>
#include <ft/target.h>
#include <ft/tensor.h>
#include <ft/timeline.h>
#include <ft/timing.h>
#include <ft/tune.h>
#include <ft/types.h>
#include <ft/variables.h>

#endif
