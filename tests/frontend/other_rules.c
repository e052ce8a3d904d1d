// Built with -funsigned-char, -fshort-enums, -fwrapv and -fno-strict-aliasing.
#include "other_rules.h"

FT_KERNEL(chars, int chars(const void *bytes, int x) { return *(const char *)bytes + (char)x; });
FT_KERNEL(wraps, int wraps(const void *bytes, int x) { return bytes && x + 1 > x; });

FT_DEFINE(kinds, enum kind{OFF, ON};);
FT_KERNEL_USING(enums, (kinds), int enums(const void *bytes, int x) { return ((const enum kind *)bytes)[x & 3];
});

#pragma pack(push, 2)
FT_DEFINE(records, struct record { char tag; long value; char last; };);
#pragma pack(pop)
FT_KERNEL_USING(packed, (records), int packed(const void *bytes, int x) { return ((const struct record *)bytes)[x & 3].last;
});
FT_KERNEL_USING(unpacked, (records), int unpacked(const void *bytes, int x) {
  struct both { char tag; long value; char last; };
  return ((const struct both *)bytes)[x & 3].last + (int)sizeof(struct record);
});

FT_DEFINE(sized, struct sized { int n; };);
FT_KERNEL_USING(aliases, (sized), int aliases(struct sized *s, float *y) {
  int n = s->n;
  *y = 0;
  return n + s->n;
});
const ft_source *const aliasing_source = FT_SOURCE(aliases);

const OtherRules other_rules[] = {{FT_SOURCE(chars), chars},
                                  {FT_SOURCE(wraps), wraps},
                                  {FT_SOURCE(enums), enums},
                                  {FT_SOURCE(packed), packed},
                                  {FT_SOURCE(unpacked), unpacked}};
