#include "harness/counters/metrics.h"

#define SKYLAKE "skl skx clx"
#define ICE_LAKE "icl icx"
#define INTEL SKYLAKE " " ICE_LAKE " spr"
#define ZEN2 "amd64_fam17h_zen2"
#define ZEN3 "amd64_fam19h_zen3"
#define ZEN4 "amd64_fam19h_zen4"
#define ZEN ZEN2 " " ZEN3 " " ZEN4
#define NEOVERSE "arm_n1 arm_n2 arm_v1 arm_v2"

/* Left out on purpose: Intel's TOPDOWN events, which PAPI reads wrongly; Zen 4's back-end stalls,
 * which are slots and not cycles; and RETIRED_LOCK_INSTRUCTIONS on Zen 3 and 4, which counts only
 * bus locks. AMD's L3 events are not per thread, so fills from memory stand in for them. */
// clang-format off
const struct bb_metric_info bb_metrics[BB_METRICS] = {
    [BB_METRIC_CYCLES] = {"cycles", BB_WORK_CHAIN_CYCLES, 0.9, 3, {
        {"PAPI_TOT_CYC", NULL},
        {"CPU_CLK_UNHALTED:THREAD_P", INTEL},
        {"CYCLES_NOT_IN_HALT", ZEN},
        {"CPU_CYCLES", NEOVERSE},
        {"perf::CYCLES", NULL}}},
    [BB_METRIC_INSTRUCTIONS] = {"instructions", BB_WORK_CHAIN_INSTRUCTIONS, 0.99, 1.05, {
        {"PAPI_TOT_INS", NULL},
        {"INST_RETIRED:ANY_P", INTEL},
        {"RETIRED_INSTRUCTIONS", ZEN},
        {"INST_RETIRED", NEOVERSE},
        {"perf::INSTRUCTIONS", NULL}}},
    [BB_METRIC_L1D_MISSES] = {"l1d_misses", BB_WORK_MISSING_LOADS, 0.5, 12, {
        {"PAPI_L1_DCM", NULL},
        {"L1D:REPLACEMENT", INTEL},
        {"REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X", ZEN},
        {"L1D_CACHE_REFILL", NEOVERSE},
        {"perf::L1-DCACHE-LOAD-MISSES", NULL}}},
    [BB_METRIC_L2_MISSES] = {"l2_misses", BB_WORK_MISSING_LOADS, 0.5, 12, {
        {"PAPI_L2_DCM", NULL},
        {"L2_RQSTS:ALL_DEMAND_MISS", INTEL},
        {"CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", ZEN},
        {"L2D_CACHE_REFILL", NEOVERSE}}},
    [BB_METRIC_LLC_MISSES] = {"llc_misses", BB_WORK_MISSING_LOADS, 0.5, 12, {
        {"PAPI_L3_TCM", NULL},
        {"LONGEST_LAT_CACHE:MISS", INTEL},
        {"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", ZEN2},
        {"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", ZEN3},
        {"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR", ZEN4},
        {"LL_CACHE_MISS_RD", NEOVERSE}}},
    [BB_METRIC_BRANCH_MISSES] = {"branch_misses", BB_WORK_RANDOM_BRANCHES, 0.3, 1, {
        {"PAPI_BR_MSP", NULL},
        {"BR_MISP_RETIRED:ALL_BRANCHES", INTEL},
        {"RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", ZEN},
        {"BR_MIS_PRED_RETIRED", NEOVERSE},
        {"perf::BRANCH-MISSES", NULL}}},
    [BB_METRIC_STALL_CYCLES] = {"stall_cycles", BB_WORK_MISSING_LOADS, 20, 5000, {
        {"PAPI_RES_STL", NULL},
        {"CYCLE_ACTIVITY:STALLS_TOTAL", INTEL},
        {"DISPATCH_RESOURCE_STALL_CYCLES_2:RETIRE_TOKEN_STALL", ZEN3 " " ZEN4},
        {"STALL_BACKEND", NEOVERSE}}},
    [BB_METRIC_STORE_STALL_CYCLES] = {"store_stall_cycles", BB_WORK_MISSING_STORES, 1, 5000, {
        {"PAPI_MEM_WCY", NULL},
        {"RESOURCE_STALLS:SB", INTEL},
        {"DISPATCH_RESOURCE_STALL_CYCLES_1:STORE_QUEUE_RSRC_STALL", ZEN}}},
    [BB_METRIC_FRONTEND_STALL_CYCLES] = {"frontend_stall_cycles", BB_WORK_RANDOM_BRANCHES, 0.2, 50, {
        {"PAPI_STL_ICY", NULL},
        {"IDQ_UOPS_NOT_DELIVERED:CYCLES_0_UOPS_DELIV_CORE", INTEL},
        {"STALL_FRONTEND", NEOVERSE},
        {"perf::STALLED-CYCLES-FRONTEND", NULL}}},
    [BB_METRIC_BACKEND_STALL_CYCLES] = {"backend_stall_cycles", BB_WORK_MISSING_LOADS, 20, 5000, {
        {"CYCLE_ACTIVITY:STALLS_MEM_ANY", SKYLAKE " " ICE_LAKE},
        {"EXE_ACTIVITY:BOUND_ON_LOADS", "spr"},
        {"DISPATCH_RESOURCE_STALL_CYCLES_1:LOAD_QUEUE_RSRC_STALL", ZEN},
        {"STALL_BACKEND", NEOVERSE},
        {"perf::STALLED-CYCLES-BACKEND", NULL}}},
    [BB_METRIC_DTLB_MISSES] = {"dtlb_misses", BB_WORK_MISSING_LOADS, 0.1, 4, {
        {"PAPI_TLB_DM", NULL},
        {"DTLB_LOAD_MISSES:WALK_COMPLETED", INTEL},
        {"L1_DTLB_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_2M_L2_MISS", ZEN},
        {"DTLB_WALK", NEOVERSE},
        {"perf::DTLB-LOAD-MISSES", NULL}}},
    [BB_METRIC_LOCKED_OPERATIONS] = {"locked_operations", BB_WORK_ATOMIC_ADDS, 0.9, 1.5, {
        {"MEM_INST_RETIRED:LOCK_LOADS", INTEL},
        {"RETIRED_LOCK_INSTRUCTIONS:CACHEABLE_LOCKS", ZEN2}}},
    [BB_METRIC_OTHER_CORE_LINES] = {"other_core_lines", BB_WORK_STOLEN_LINES, 0.25, 4, {
        {"MEM_LOAD_L3_HIT_RETIRED:XSNP_HITM", SKYLAKE " " ICE_LAKE},
        {"MEM_LOAD_L3_HIT_RETIRED:XSNP_FWD", "spr"},
        {"DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_CACHE:LS_MABRESP_RMT_CACHE", ZEN2},
        {"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:INT_CACHE:EXT_CACHE_LCL:EXT_CACHE_RMT", ZEN3},
        {"DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:LOCAL_CCX:NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR", ZEN4}}},
};
// clang-format on
