// Writes one kernel of the suite into a folder, for check.py: its object, its schedule, a
// description of its arguments, and a sample of each array, which check.py repeats to fill it.
//
// usage: gpu_pack FILE.c SCALE CARD STEM; the card `cpu` is for a rehearsal
#include "suite/case.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_ELEMENTS = 4099 }; // a prime, so that rows differ

static const char *path_of(const char *stem, const char *suffix) {
  static char path[4096];
  snprintf(path, sizeof path, "%s.%s", stem, suffix);
  return path;
}

// Row starts and dominant matrices are of no use in part.
static size_t sample_bytes(const Case *c, int param) {
  const DLTensor *tensor = ft_call_tensor(c->call, param);
  ft_type type = ft_program_param_type(c->program, param);
  size_t bytes =
      SAMPLE_ELEMENTS * (type ? ft_type_size(type) : (size_t)tensor->shape[tensor->ndim - 1]);
  for (const char *const *how = (const char *const[]){"rows:", "dominant", NULL}; *how; how++) {
    char setting[128];
    snprintf(setting, sizeof setting, " %s=%s", ft_program_param_name(c->program, param), *how);
    bytes = strstr(c->settings, setting) ? c->bytes[param] : bytes;
  }
  return bytes < c->bytes[param] ? bytes : c->bytes[param];
}

static void make_small_integers(ft_type type, char *data, size_t bytes) {
  for (size_t i = 0; i < bytes / ft_type_size(type); i++) {
    int64_t small = (int64_t)((i * i + bytes) * 2654435761U >> 12 & 7) - 4;
    ft_value_store(type, data + i * ft_type_size(type),
                   ft_type_kind(type) == FT_KIND_FLOAT ? (ft_value){.f = (double)small}
                                                       : (ft_value){.i = small});
  }
}

static json_t *describe_param(const Case *c, int i, FILE *samples) {
  ft_type type = ft_program_param_type(c->program, i);
  const DLTensor *tensor = ft_call_tensor(c->call, i);
  DLDataType kind = tensor ? tensor->dtype : ft_type_to_dlpack(type);
  json_t *param = json_pack("{ss si si}", "name", ft_program_param_name(c->program, i), "code",
                            kind.code, "bits", kind.bits);
  if (!tensor) {
    json_object_set_new(param, "value",
                        kind.code == kDLFloat ? json_real(c->args[i].f)
                                              : json_integer(c->args[i].i));
    return param;
  }
  json_t *shape = json_array();
  for (int d = 0; d < tensor->ndim; d++)
    json_array_append_new(shape, json_integer(tensor->shape[d]));
  size_t bytes = sample_bytes(c, i);
  if (!strcmp(c->group, "layouts"))
    make_small_integers(type, c->args[i].p, bytes);
  bench_require(fwrite(c->args[i].p, 1, bytes, samples) == bytes, "the samples cannot be written");
  json_object_update_new(param,
                         json_pack("{so sI sb}", "shape", shape, "sample", (json_int_t)bytes,
                                   "is_written", ft_program_param_is_written(c->program, i)));
  return param;
}

static void schedule(ft_schedule *s, void *sizes) {
  ft_auto_schedule(s, &(ft_auto_options){sizes});
}

int main(int argc, char **argv) {
  bench_require(argc == 5, "usage: gpu_pack FILE.c SCALE CARD STEM");
  const char *stem = argv[4];
  Case c;
  case_open_scaled(&c, argv[1], strtod(argv[2], NULL));
  ft_options options = {schedule, c.sizes};
  if (strcmp(argv[3], "cpu") != 0)
    options = (ft_options){schedule, c.sizes, .device = FT_DEVICE_CUDA, .gpu = argv[3]};
  ft_output *object = ft_emit(c.program, FT_EMIT_OBJECT, &options);
  bench_require(object && !ft_write_file(c.ctx, path_of(stem, "o"), object->data, object->size),
                ft_error_message(c.ctx));

  FILE *samples = fopen(path_of(stem, "samples"), "wb");
  bench_require(samples, stem);
  json_t *params = json_array();
  for (int i = 0; i < c.count; i++)
    json_array_append_new(params, describe_param(&c, i, samples));
  DLDataType result = ft_type_to_dlpack(ft_program_result_type(c.program));
  json_t *all =
      json_pack("{ss ss ss sb so s{si si}}", "function", ft_program_name(c.program), "group",
                c.group, "sizes", c.sizes, "has_mma",
                memmem(object->data, object->size, "mma.sync", strlen("mma.sync")) != NULL,
                "params", params, "result", "code", result.code, "bits", result.bits);
  bench_require(!fclose(samples) && !json_dump_file(all, path_of(stem, "json"), JSON_INDENT(1)),
                stem);
  json_decref(all);
  case_close(&c);
  return 0;
}
