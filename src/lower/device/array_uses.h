// What an entry tells ft_device_array of how an array is used.
#pragma once

enum {
  ARRAY_IS_WRITTEN = 1,
  ARRAY_GIVES_RANGE = 2 // its values decide how much of some array is accessed
};
