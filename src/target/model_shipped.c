// The models that come with the library. docs/machines.md says where their figures are from.
#include "target/model.h"

#include <strings.h>

// These are JSON with ' for ", which C would need escaped.
// clang-format off
static const char host[] =
  "{\n"
  "  'format': 'finetile-machine',\n"
  "  'version': 1,\n"
  "  'name': 'host',\n"
  "  'description': 'A typical out-of-order core; the same on every computer',\n"
  "  'units': [\n"
  "    {'name': 'LOAD', 'capacity': 2},\n"
  "    {'name': 'STORE', 'capacity': 1},\n"
  "    {'name': 'FLOAT', 'capacity': 2},\n"
  "    {'name': 'INTEGER', 'capacity': 4},\n"
  "    {'name': 'DIVIDE', 'capacity': 1}\n"
  "  ],\n"
  "  'operations': [\n"
  "    {'types': ['ReadGlobal', 'ReadShared'], 'delay': 5, 'uses': [{'unit': 'LOAD'}]},\n"
  "    {'types': ['Gather'], 'delay': 40, 'uses': [{'unit': 'LOAD'}]},\n"
  "    {'types': ['WriteGlobal', 'WriteShared'], 'delay': 1, 'uses': [{'unit': 'STORE'}]},\n"
  "    {'types': ['Integer'], 'delay': 1, 'uses': [{'unit': 'INTEGER'}]},\n"
  "    {'types': ['Float', 'MMA', '*'], 'delay': 4, 'uses': [{'unit': 'FLOAT'}]},\n"
  "    {'types': ['Divide'], 'delay': 14, 'uses': [{'unit': 'DIVIDE', 'cycles': 4}]},\n"
  "    {'types': ['Call'], 'delay': 30, 'uses': [{'unit': 'FLOAT', 'cycles': 10}]},\n"
  "    {'types': ['GatherToLDS'], 'delay': 16,\n"
  "     'uses': [{'unit': 'LOAD', 'cycles': 16}, {'unit': 'STORE', 'cycles': 16}]},\n"
  "    {'types': ['Loop'], 'delay': 16, 'uses': [{'unit': 'FLOAT', 'cycles': 16}]},\n"
  "    {'types': ['IterArg'], 'delay': 0, 'distance': 1}\n"
  "  ],\n"
  "  'engines': [\n"
  "    {'name': 'fma', 'runs': 'contraction', 'operations_per_cycle': 32},\n"
  "    {'name': 'simd', 'runs': 'elementwise', 'operations_per_cycle': 16}\n"
  "  ],\n"
  "  'contexts': [\n"
  "    {'name': 'main', 'engines': ['fma', 'simd']}\n"
  "  ],\n"
  "  'tiers': [\n"
  "    {'name': 'memory', 'bytes': 1099511627776, 'unit': 64},\n"
  "    {'name': 'l2', 'bytes': 1048576, 'unit': 64},\n"
  "    {'name': 'l1', 'bytes': 32768, 'unit': 64}\n"
  "  ],\n"
  "  'paths': [\n"
  "    {'from': 'memory', 'to': 'l2', 'contexts': ['main'],\n"
  "     'startup': 200, 'bytes_per_cycle': 8},\n"
  "    {'from': 'l2', 'to': 'memory', 'contexts': ['main'],\n"
  "     'startup': 200, 'bytes_per_cycle': 8},\n"
  "    {'from': 'memory', 'to': 'l1', 'contexts': ['main'],\n"
  "     'startup': 200, 'bytes_per_cycle': 8},\n"
  "    {'from': 'l1', 'to': 'memory', 'contexts': ['main'],\n"
  "     'startup': 200, 'bytes_per_cycle': 8},\n"
  "    {'from': 'l2', 'to': 'l1', 'contexts': ['main'],\n"
  "     'startup': 14, 'bytes_per_cycle': 32},\n"
  "    {'from': 'l1', 'to': 'l2', 'contexts': ['main'], 'startup': 14, 'bytes_per_cycle': 32}\n"
  "  ]\n"
  "}\n";

static const char wave[] =
  "{\n"
  "  'format': 'finetile-machine',\n"
  "  'version': 1,\n"
  "  'name': 'wave',\n"
  "  'description': 'The default machine of the Wave compiler',\n"
  "  'units': [\n"
  "    {'name': 'GLOBAL_MEMORY_UNITS', 'capacity': 4},\n"
  "    {'name': 'SHARED_MEMORY_UNITS', 'capacity': 4},\n"
  "    {'name': 'MMA_UNITS', 'capacity': 4},\n"
  "    {'name': 'VALU_UNITS', 'capacity': 2},\n"
  "    {'name': 'SHUFFLE_UNITS', 'capacity': 2}\n"
  "  ],\n"
  "  'operations': [\n"
  "    {'types': ['ReadGlobal', 'WriteGlobal', 'Gather'], 'delay': 2,\n"
  "     'uses': [{'unit': 'GLOBAL_MEMORY_UNITS'}]},\n"
  "    {'types': ['ReadShared', 'WriteShared'], 'delay': 1,\n"
  "     'uses': [{'unit': 'SHARED_MEMORY_UNITS'}]},\n"
  "    {'types': ['GatherToLDS'], 'delay': 1,\n"
  "     'uses': [{'unit': 'GLOBAL_MEMORY_UNITS'}, {'unit': 'SHARED_MEMORY_UNITS'}]},\n"
  "    {'types': ['MMA', 'ScaledMMA'], 'delay': 1, 'uses': [{'unit': 'MMA_UNITS'}]},\n"
  "    {'types': ['Add', 'Sub', 'Mul', 'Truediv', 'Maximum', 'Minimum', 'Exp2', 'Log2',\n"
  "     'Reciprocal', 'Abs', 'Sqrt', 'Tanh', 'SelectOp', 'Select', 'ApplyExpr', 'Float',\n"
  "     'Integer', 'Divide', 'Call', 'Loop', '*'], 'delay': 1,\n"
  "     'uses': [{'unit': 'VALU_UNITS'}]},\n"
  "    {'types': ['ShuffleOp', 'Shuffle'], 'delay': 1, 'uses': [{'unit': 'SHUFFLE_UNITS'}]},\n"
  "    {'types': ['CastOp', 'Cast', 'BitcastOp', 'Reshape', 'Broadcast', 'Permute',\n"
  "     'Extract', 'ExtractSlice'], 'delay': 0},\n"
  "    {'types': ['IterArg'], 'delay': 0, 'distance': 1}\n"
  "  ]\n"
  "}\n";

static const char accelerator[] =
  "{\n"
  "  'format': 'finetile-machine',\n"
  "  'version': 1,\n"
  "  'name': 'accelerator',\n"
  "  'description': 'A tensor accelerator with main, sub and DMA contexts',\n"
  "  'engines': [\n"
  "    {'name': 'contraction', 'runs': 'contraction', 'operations_per_cycle': 84},\n"
  "    {'name': 'vector', 'runs': 'elementwise', 'operations_per_cycle': 8}\n"
  "  ],\n"
  "  'contexts': [\n"
  "    {'name': 'main', 'engines': ['contraction', 'vector']},\n"
  "    {'name': 'sub', 'engines': ['vector']},\n"
  "    {'name': 'dma'}\n"
  "  ],\n"
  "  'tiers': [\n"
  "    {'name': 'hbm', 'bytes': 51539607552, 'compute': false, 'unit': 256,\n"
  "     'partial_read': 2, 'partial_write': 50},\n"
  "    {'name': 'dm', 'bytes': 268435456, 'unit': 8,\n"
  "     'banks': {'count': 16, 'word': 8, 'limit': 64, 'starves': 'dma'}},\n"
  "    {'name': 'trf', 'bytes': 65536},\n"
  "    {'name': 'vrf', 'bytes': 8192}\n"
  "  ],\n"
  "  'arguments': 'hbm',\n"
  "  'locals': 'dm',\n"
  "  'paths': [\n"
  "    {'from': 'hbm', 'to': 'dm', 'contexts': ['dma'],\n"
  "     'startup': 500, 'bytes_per_cycle': 256},\n"
  "    {'from': 'dm', 'to': 'hbm', 'contexts': ['dma'],\n"
  "     'startup': 500, 'bytes_per_cycle': 256},\n"
  "    {'from': 'hbm', 'to': 'hbm', 'contexts': ['dma'],\n"
  "     'startup': 500, 'bytes_per_cycle': 128},\n"
  "    {'from': 'dm', 'to': 'dm', 'contexts': ['dma'],\n"
  "     'startup': 500, 'bytes_per_cycle': 128},\n"
  "    {'from': 'dm', 'to': 'trf', 'contexts': ['sub', 'main'], 'bytes_per_cycle': 32},\n"
  "    {'from': 'dm', 'to': 'vrf', 'contexts': ['sub', 'main'], 'bytes_per_cycle': 32}\n"
  "  ]\n"
  "}\n";
// clang-format on

ft_machine *machine_shipped(Arena *a, const char *name) {
  static const struct {
    const char *name, *text;
  } models[] = {{"host", host}, {"wave", wave}, {"accelerator", accelerator}};
  for (int i = 0; i < COUNT_OF(models); i++) {
    if (strcasecmp(models[i].name, name) != 0)
      continue;
    char *json = arena_string(a, models[i].text);
    for (char *c = json; *c; c++)
      *c = *c == '\'' ? '"' : *c;
    ft_machine *m = machine_parse(a, json, models[i].name);
    m->is_shipped = true;
    return m;
  }
  return NULL;
}
