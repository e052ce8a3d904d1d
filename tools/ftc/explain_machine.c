// ftc explain --machine: the kernel's timeline on a machine model.
#include "ftc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const Option machine_options[] = {
    {"--machine", 0, "MODEL", "host, accelerator, or a JSON file"},
    {"--compare", 0, "SCRIPT", "another schedule, as the baseline on that machine"},
    {"--svg", 0, "FILE", "draw the roofline, or with --machine the timeline"},
    {"--perfetto", 0, "FILE", "write the timeline as a trace for Perfetto"},
    {0}};

// Nothing runs, so only the integers among the arguments matter.
static ft_program *bind_sizes(const Invocation *in, ft_program *program) {
  for (const char **text = option_texts(in, "--arg"); *text && program; text++) {
    Binding binding = split_binding(in, "--arg", *text);
    int param = param_named(program, binding.name);
    ft_type type = ft_program_param_type(program, param);
    if (param >= 0 &&
        (ft_program_param_rank(program, param) || ft_type_kind(type) == FT_KIND_FLOAT))
      continue;
    char *end;
    double size = strtod(binding.value, &end);
    if (*end || size != trunc(size) || fabs(size) > 0x1p53)
      bad_usage(in, "`%s` takes an integer, not `%s`", binding.name, binding.value);
    program = ft_program_bind(program, binding.name, (ft_value){.i = (int64_t)size});
  }
  return program;
}

static ft_timeline *make_timeline(const Invocation *in, ft_program *program, ft_machine *machine) {
  ft_timeline *timeline = ft_timeline_new(bind_sizes(in, program), machine);
  if (!timeline)
    give_up_with(in->ctx);
  return timeline;
}

static ft_timeline *make_baseline(Invocation *in, ft_machine *machine) {
  ft_options options = compile_options(in);
  options.schedule = NULL;
  options.script_name = option_text(in, "--compare");
  note_source(in, options.script_name);
  if (!(options.script = ft_read_script(in->ctx, options.script_name)))
    give_up_with(in->ctx);
  return make_timeline(in, schedule_program(in, in->program, options), machine);
}

static json_t *timeline_json(const Invocation *in, ft_timeline *timeline) {
  const char *text = ft_timeline_text(timeline, FT_TIMELINE_JSON);
  if (!text)
    give_up_with(in->ctx);
  return json_loads(text, 0, NULL);
}

int explain_on_machine(Invocation *in) {
  ft_machine *machine = load_machine(in);
  ft_timeline *timeline = make_timeline(in, load_scheduled_program(in), machine);
  ft_timeline *baseline = has_option(in, "--compare") ? make_baseline(in, machine) : NULL;
  clear_progress();
  if (has_option(in, "--svg"))
    save_text(in, option_text(in, "--svg"), ft_timeline_text(timeline, FT_TIMELINE_SVG));
  if (has_option(in, "--perfetto"))
    save_text(in, option_text(in, "--perfetto"), ft_timeline_text(timeline, FT_TIMELINE_PERFETTO));
  if (has_option(in, "--json")) {
    json_t *report = timeline_json(in, timeline);
    if (baseline)
      json_object_set_new(report, "baseline", timeline_json(in, baseline));
    print_json(report);
    return EXIT_DONE;
  }
  save_text(in, "-", ft_timeline_text(timeline, FT_TIMELINE_REPORT));
  if (baseline) {
    putchar('\n');
    save_text(in, "-", ft_timeline_compare(timeline, baseline));
  }
  return EXIT_DONE;
}
