// Machine models: what the schedulers of operations know about a device. docs/machines.md gives
// their JSON format. A model describes; it is never measured.
#ifndef FT_MACHINE_H
#define FT_MACHINE_H

#include <ft/context.h>

typedef struct ft_machine ft_machine;

// Loads one of the models that come with the library, "host", "wave" or "accelerator", or a file.
FT_API ft_machine *ft_machine_load(ft_context *ctx, const char *name_or_path);
// Reads a model from JSON text. `file` names the text in messages, and may be null.
FT_API ft_machine *ft_machine_parse(ft_context *ctx, const char *json, const char *file);
// Frees the model. What was made from it stays valid.
FT_API void ft_machine_free(ft_machine *machine);
// Returns the name that the model gives itself.
FT_API const char *ft_machine_name(const ft_machine *machine);
// The text that it was read from: a start for a model of your own.
FT_API const char *ft_machine_json(const ft_machine *machine);

#endif
