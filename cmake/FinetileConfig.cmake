# find_package(Finetile) gives Finetile::finetile, Finetile::ftc and finetile_add_kernel().
include("${CMAKE_CURRENT_LIST_DIR}/FinetileTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/FinetileKernel.cmake")
