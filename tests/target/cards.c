// The table of cards, and targets that have one.
#include "target/cards.h"
#include "harness/check.h"

#include <string.h>

Test(cards, a_target_keeps_its_card) {
  ft_context *ctx = ft_context_new();
  Target *host = ft_target_host(ctx), *hopper = ft_target_with_gpu(ctx, host, "SM_90");
  cr_assert(!host->card && hopper->card->capability == 90);
  cr_assert_eq(hopper, ft_target_with_gpu(ctx, host, "90"));
  cr_assert_eq(ft_target_with_gpu(ctx, host, NULL)->card->capability, 80);
  cr_assert_eq(target_for_threads(ctx, hopper, 77)->card, hopper->card);
  cr_assert_null(target_for_threads(ctx, host, 77)->card);
  cr_assert_null(ft_target_with_gpu(ctx, host, "sm_75"));
  cr_assert_not_null(strstr(ft_error_reason(ctx), "sm_80, sm_86"));
  ft_context_free(ctx);
}

Test(cards, each_limit_bounds_the_resident_blocks) {
  Card *a100 = &cards[0];
  cr_assert_eq(card_resident_blocks(a100, 32, 16, 0), 32);
  cr_assert_eq(card_resident_blocks(a100, 256, 32, 0), 8);
  cr_assert_eq(card_resident_blocks(a100, 256, 33, 0), 6);
  cr_assert_eq(card_resident_blocks(a100, 256, 255, 0), 1);
  cr_assert_eq(card_resident_blocks(a100, 1024, 65, 0), 0);
  cr_assert_eq(card_resident_blocks(a100, 128, 32, 48 << 10), 3);
  cr_assert_eq(card_resident_blocks(a100, 128, 32, card_block_shared_bytes(a100)), 1);
  cr_assert_eq(card_resident_blocks(a100, 128, 32, card_block_shared_bytes(a100) + 1), 0);
}
