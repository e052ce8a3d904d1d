// Each number has one of these sources:
//
//   published  what is published of the Zen 3 core, or of the software that is named
//   fitted     chosen so that `scripts/bench model` and `scripts/bench suite` agree, on Zen 3
//   assumed    typical of machines with 8 to 64 cores, and not measured on one
#include "target/costs.h"

const CoreCosts core_costs = {
    .hertz = 3.2e9, // fitted; it only turns cycles into seconds

    .loads_per_cycle = 2,         // published, for vectors
    .scalar_stores_per_cycle = 2, // published
    .vector_stores_per_cycle = 1, // published
    .simple = {0.5, 0.5},         // published: two multiply-adds a cycle
    .index = {0.25, 0.5},         // published: four integer units
    .divide = {4, 4},             // published
    .divide_integers = {7, 100},  // published; fitted for vectors, which go lane by lane
    .divide_by_constant = {2, 2}, // published: a product and shifts
    .square_root = {5, 5},        // published
    .math = {13, 12},             // fitted: glibc's functions, and our own for vectors
    .call = {20, 300},            // fitted
    .atomic_update = 20,          // fitted, without contention
    .sum_latency = 4,             // published

    .trip = 0.4,                // fitted
    .loop_entry = 4,            // fitted
    .wrong_branch = 15,         // published
    .fold_lanes = 8,            // fitted
    .gathered_lane = 2.5,       // fitted
    .scattered_lane = 2,        // fitted
    .masked_lane = 2,           // fitted
    .straddling_access = 1.5,   // every other vector of 32 bytes takes two accesses
    .spilled_register = 1.5,    // a load and a store
    .border_slowdown = 4,       // fitted
    .divergence_slowdown = 2.5, // fitted
    .exposed_in_core = 0.15,    // fitted
    .exposed_traffic = 0.3,     // fitted

    .call_entry = 30,   // fitted
    .range_test = 5,    // a dozen integer instructions
    .scanned_index = 1, // a load, a minimum and a maximum
    .tested_row = 40,   // measured, for 4 to 2,000 rows of tables that are in order
};

const MemoryCosts memory_costs = {
    // All fitted. Walks of the page table overlap, and one ends every 12 cycles.
    .caches = {{0.8, 0.9, 1.2, 48, 128, 64},
               {0.7, 0.8, 1.3, 20, 256, 64},
               {0.4, 0.6, 1.3, 10, 768, 256},
               {0.5, 0.8, 1.3, 4096.0 / 12, 0, 64}},
    .exposed_fill = 0.1,      // fitted
    .overlapped_run = 256,    // fitted
    .write_back = 0.7,        // fitted
    .prefetched_streams = 16, // fitted

    .page_bytes = 4096,             // published, for Linux
    .mapped_pages = 2048,           // published
    .page_fault = 8000,             // fitted
    .largest_kept_block = 32 << 20, // published: the highest threshold of glibc's malloc

    .shared_cache_bandwidth = 30,   // assumed: about 270 GB/s for 8 cores, and 770 for 64
    .memory_bandwidth = 8,          // assumed: about 70 GB/s for 8 cores, and 200 for 64
    .last_cache_per_core = 2 << 20, // assumed
};

const ThreadCosts thread_costs = {
    .start = 5400,               // fitted, for two threads of libgomp
    .start_per_thread = 300,     // assumed: all of libgomp's threads meet at one counter
    .take_chunk = 60,            // assumed: a line passes from core to core
    .sibling_gain = 0.2,         // assumed
    .merged_bytes_per_cycle = 4, // fitted
};
