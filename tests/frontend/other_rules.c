// Built with -funsigned-char, -fshort-enums and -fwrapv.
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

const OtherRules other_rules[] = {{FT_SOURCE(chars), chars},
                                  {FT_SOURCE(wraps), wraps},
                                  {FT_SOURCE(enums), enums},
                                  {FT_SOURCE(packed), packed},
                                  {FT_SOURCE(unpacked), unpacked}};
