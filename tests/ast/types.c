// The table of types, and what follows from it.
#include "ast/type.h"

#include <criterion/criterion.h>
#include <float.h>

Test(types, the_table_agrees_with_c) {
  cr_expect(type_epsilon(FT_F32) == FLT_EPSILON && type_epsilon(FT_F64) == DBL_EPSILON);
  cr_expect(type_least_normal(FT_F32) == FLT_MIN && type_least_normal(FT_F64) == DBL_MIN);
  cr_expect_eq(type_decimal_digits(FT_F32), FLT_DECIMAL_DIG);
  cr_expect_eq(type_decimal_digits(FT_F64), DBL_DECIMAL_DIG);
  cr_expect_eq(type_of_size(FT_KIND_UNSIGNED, sizeof(short)), FT_U16);
  cr_expect_eq(type_of_size(FT_KIND_SIGNED, 16), FT_VOID);
  cr_expect_eq(type_common(FT_U64, FT_F32), FT_F32);
  cr_expect_eq(type_common(FT_F32, FT_F64), FT_F64);
  cr_expect_eq(type_common(FT_I32, FT_U32), FT_U32);
  cr_expect(!ft_type_name((ft_type)99) && !ft_type_kind((ft_type)99) &&
            !type_is_number((ft_type)-1));
}

Test(types, a_value_survives_memory) {
  for (Type t = FT_VOID; ft_type_name(t); t++) {
    Value one, cell;
    if (!type_is_number(t))
      continue;
    value_convert(t, FT_I32, (Value){.i = 1}, &one);
    ft_value_store(t, &cell, one);
    cr_expect_eq(ft_value_load(t, &cell).u, one.u, "%s", ft_type_name(t));
  }
}
