#include "harness/counters/metrics.h"

#define SKYLAKE "skl skx clx"
#define ICE_LAKE "icl icx"
#define INTEL SKYLAKE " " ICE_LAKE " spr"
#define ZEN2 "amd64_fam17h_zen2"
#define ZEN3 "amd64_fam19h_zen3"
#define ZEN4 "amd64_fam19h_zen4"
#define ZEN ZEN2 " " ZEN3 " " ZEN4
#define NEOVERSE "arm_n1 arm_n2 arm_v1 arm_v2"

// clang-format off
#define NATIVE(name, cpus) {.event = (name), .models = (cpus)}
#define PRESET(name) {.event = (name)}
#define KERNEL(name) {.event = "kernel::" name}
#define KERNEL_ON(maker, name) {.event = "kernel::" name, .vendor = (maker)}

/* A native name comes before a preset, whose meaning changes with the vendor and PAPI's version.
 * Cycles and instructions mean one thing everywhere.
 *
 * Left out on purpose: PAPI_STL_ICY, which on Neoverse includes back-end stalls; PAPI_TLB_DM, which
 * on Zen includes hits in the second-level TLB; Intel's TOPDOWN events, which PAPI reads wrongly;
 * Zen 4's back-end stalls, which are slots and not cycles; and RETIRED_LOCK_INSTRUCTIONS on Zen 3
 * and 4, which counts only bus locks. AMD's L3 events are not per thread, so fills from memory
 * stand in for them. The kernel's cache-misses are the last level's on Intel, the second's on AMD
 * and the first's on Arm. */
const struct bb_metric_info bb_metrics[BB_METRICS] = {
    [BB_METRIC_CYCLES] = {"cycles", {{BB_WORK_CHAIN_CYCLES, 0.9, 3}}, {
        PRESET("PAPI_TOT_CYC"),
        NATIVE("CPU_CLK_UNHALTED:THREAD_P", INTEL),
        NATIVE("CYCLES_NOT_IN_HALT", ZEN),
        NATIVE("CPU_CYCLES", NEOVERSE),
        KERNEL("cycles")}},
    [BB_METRIC_INSTRUCTIONS] = {"instructions", {{BB_WORK_CHAIN_INSTRUCTIONS, 0.99, 1.05}}, {
        PRESET("PAPI_TOT_INS"),
        NATIVE("INST_RETIRED:ANY_P", INTEL),
        NATIVE("RETIRED_INSTRUCTIONS", ZEN),
        NATIVE("INST_RETIRED", NEOVERSE),
        KERNEL("instructions")}},
    [BB_METRIC_L1D_MISSES] = {"l1d_misses", {{BB_WORK_MISSING_LOADS, 0.5, 12}}, {
        NATIVE("L1D:REPLACEMENT", INTEL),
        NATIVE("REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X", ZEN),
        NATIVE("L1D_CACHE_REFILL", NEOVERSE),
        PRESET("PAPI_L1_DCM"),
        KERNEL("L1-dcache-load-misses")}},
    [BB_METRIC_L2_MISSES] = {"l2_misses", {{BB_WORK_MISSING_LOADS, 0.5, 12}}, {
        NATIVE("L2_RQSTS:ALL_DEMAND_MISS", INTEL),
        NATIVE("CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", ZEN),
        NATIVE("L2D_CACHE_REFILL", NEOVERSE),
        PRESET("PAPI_L2_DCM"),
        KERNEL_ON("AuthenticAMD", "cache-misses")}},
    [BB_METRIC_LLC_MISSES] = {"llc_misses", {{BB_WORK_MISSING_LOADS, 0.5, 12}}, {
        NATIVE("LONGEST_LAT_CACHE:MISS", INTEL),
        NATIVE("DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", ZEN2),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", ZEN3),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR", ZEN4),
        NATIVE("LL_CACHE_MISS_RD", NEOVERSE),
        PRESET("PAPI_L3_TCM"),
        KERNEL_ON("GenuineIntel", "cache-misses"),
        KERNEL("LLC-load-misses")}},
    [BB_METRIC_BRANCH_MISSES] = {"branch_misses", {{BB_WORK_RANDOM_BRANCHES, 0.3, 1}}, {
        NATIVE("BR_MISP_RETIRED:ALL_BRANCHES", INTEL),
        NATIVE("RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", ZEN),
        NATIVE("BR_MIS_PRED_RETIRED", NEOVERSE),
        PRESET("PAPI_BR_MSP"),
        KERNEL("branch-misses")}},
    [BB_METRIC_STALL_CYCLES] = {"stall_cycles", {{BB_WORK_MISSING_LOADS, 20, 5000}}, {
        NATIVE("CYCLE_ACTIVITY:STALLS_TOTAL", INTEL),
        NATIVE("DISPATCH_RESOURCE_STALL_CYCLES_2:RETIRE_TOKEN_STALL", ZEN3 " " ZEN4),
        NATIVE("STALL_BACKEND", NEOVERSE),
        PRESET("PAPI_RES_STL"),
        KERNEL("stalled-cycles-backend")}},
    [BB_METRIC_STORE_STALL_CYCLES] = {"store_stall_cycles", {{BB_WORK_MISSING_STORES, 1, 5000}}, {
        NATIVE("RESOURCE_STALLS:SB", INTEL),
        NATIVE("DISPATCH_RESOURCE_STALL_CYCLES_1:STORE_QUEUE_RSRC_STALL", ZEN),
        PRESET("PAPI_MEM_WCY")}},
    [BB_METRIC_FRONTEND_STALL_CYCLES] = {"frontend_stall_cycles",
        {{BB_WORK_RANDOM_BRANCHES, 0.2, 50}, {BB_WORK_MISSING_LOADS, 0, 20}}, {
        NATIVE("IDQ_UOPS_NOT_DELIVERED:CYCLES_0_UOPS_DELIV_CORE", INTEL),
        NATIVE("STALL_FRONTEND", NEOVERSE),
        KERNEL("stalled-cycles-frontend")}},
    [BB_METRIC_BACKEND_STALL_CYCLES] = {"backend_stall_cycles", {{BB_WORK_MISSING_LOADS, 20, 5000}}, {
        NATIVE("CYCLE_ACTIVITY:STALLS_MEM_ANY", SKYLAKE " " ICE_LAKE),
        NATIVE("EXE_ACTIVITY:BOUND_ON_LOADS", "spr"),
        NATIVE("DISPATCH_RESOURCE_STALL_CYCLES_1:LOAD_QUEUE_RSRC_STALL", ZEN),
        NATIVE("STALL_BACKEND", NEOVERSE),
        KERNEL("stalled-cycles-backend")}},
    [BB_METRIC_DTLB_MISSES] = {"dtlb_misses",
        {{BB_WORK_MISSING_LOADS, 0.1, 4}, {BB_WORK_MAPPED_LOADS, 0, 0.25}}, {
        NATIVE("DTLB_LOAD_MISSES:WALK_COMPLETED", INTEL),
        NATIVE("L1_DTLB_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_COALESCED_PAGE_MISS:TLB_RELOAD_2M_L2_MISS", ZEN),
        NATIVE("DTLB_WALK", NEOVERSE),
        KERNEL("dTLB-load-misses")}},
    [BB_METRIC_LOCKED_OPERATIONS] = {"locked_operations", {{BB_WORK_ATOMIC_ADDS, 0.9, 1.5}}, {
        NATIVE("MEM_INST_RETIRED:LOCK_LOADS", INTEL),
        NATIVE("RETIRED_LOCK_INSTRUCTIONS:CACHEABLE_LOCKS", ZEN2)}},
    [BB_METRIC_OTHER_CORE_LINES] = {"other_core_lines", {{BB_WORK_STOLEN_LINES, 0.25, 4}}, {
        NATIVE("MEM_LOAD_L3_HIT_RETIRED:XSNP_HITM", SKYLAKE " " ICE_LAKE),
        NATIVE("MEM_LOAD_L3_HIT_RETIRED:XSNP_FWD", "spr"),
        NATIVE("DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_CACHE:LS_MABRESP_RMT_CACHE", ZEN2),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:INT_CACHE:EXT_CACHE_LCL:EXT_CACHE_RMT", ZEN3),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:LOCAL_CCX:NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR", ZEN4)}},
    [BB_METRIC_OTHER_SOCKET_LINES] = {"other_socket_lines", {{BB_WORK_REMOTE_LINES, 0.25, 4}}, {
        NATIVE("MEM_LOAD_L3_MISS_RETIRED:REMOTE_HITM", "skx clx icx spr"),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:EXT_CACHE_RMT", ZEN3),
        NATIVE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:FAR_CACHE_NEAR_FAR", ZEN4)}},
};
// clang-format on
