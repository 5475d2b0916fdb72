include(CheckCCompilerFlag)

# Kernels mean nothing unoptimised, so every build type gets -O2 unless CMAKE_C_FLAGS names a level.
set(code_flags "")
if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
  list(APPEND code_flags -O2)
  # Nothing in these is timed, and they compile a quarter sooner.
  file(GLOB untimed CONFIGURE_DEPENDS kernels/shared_kernel.c harness/verify/*.c harness/trace/*.c
    harness/replay/check.c harness/replay/layout.c harness/replay/plan.c harness/replay/steps.c)
  # But `verify` spends its time in these.
  list(FILTER untimed EXCLUDE REGEX "/verify/(oracle|audit|census|scheduler|stepper)\\.c$")
  set_property(SOURCE ${untimed} APPEND PROPERTY COMPILE_OPTIONS -O1)
  # GCC would spend a third of this file's time asking which accesses overlap.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set_property(SOURCE kernels/shared_kernel.c APPEND PROPERTY COMPILE_OPTIONS
      -fno-tree-fre -fno-tree-dse -fno-tree-pta)
  endif()
  # These hardly run at all, and compile in half the time.
  file(GLOB brief CONFIGURE_DEPENDS harness/cases/*.c harness/cli/*.c harness/output/*.c
    harness/plug_ins/*.c harness/record/*.c harness/shim/*.cc harness/causes/plan.c
    harness/counters/absence.c harness/counters/metrics.c harness/counters/plan.c
    harness/machine/findings.c harness/machine/memory_facts.c harness/machine/topology.c
    harness/measure/benchmark_library.c harness/measure/evidence.c harness/measure/experiment.c
    harness/measure/fork_process.c harness/measure/round.c harness/measure/schedule.c)
  set_property(SOURCE ${brief} APPEND PROPERTY COMPILE_OPTIONS -Og)
endif()

# A loop's head starts a fetch block, so that no kernel gains or loses by its prologue's length.
# On AArch64, a kernel's atomic operation in C is an instruction and not a call.
# GCC there keeps only small structures in registers, and would copy a kernel's context every store.
# A jump table would lead out of a kernel that --code-offset has moved.
set(kernel_flags -falign-loops=64 -fno-jump-tables --param=sra-max-scalarization-size-Ospeed=256)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND kernel_flags -mno-outline-atomics -DBB_HAS_OUTLINE_ATOMICS)
endif()
foreach(flag ${kernel_flags})
  string(MAKE_C_IDENTIFIER "has${flag}" supported)
  set(CMAKE_REQUIRED_FLAGS -Werror)
  check_c_compiler_flag(${flag} ${supported})
  unset(CMAKE_REQUIRED_FLAGS)
  if(${supported})
    list(APPEND code_flags ${flag})
  endif()
endforeach()

# No jump, fused pair, call or return then touches the end of a 32-byte block. The padding is NOPs,
# as in HotSpot: prefixes could lengthen a turn of bb_cpu_work, which is entered by arithmetic.
if(BARRIERBENCH_PAD_BRANCHES)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    set(padding_flags -malign-branch-boundary=32 -malign-branch=fused,jcc,jmp,call,ret,indirect)
  else()
    set(padding_flags -Wa,-malign-branch-boundary=32,-malign-branch-prefix-size=0
      -Wa,-malign-branch=fused+jcc+jmp+call+ret+indirect)
  endif()
  list(JOIN padding_flags " " flags)
  check_c_compiler_flag("${flags}" can_pad_branches)
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT can_pad_branches)
    message(FATAL_ERROR "BARRIERBENCH_PAD_BRANCHES needs x86-64, and binutils 2.34 or clang 10")
  endif()
  # The C++ compiler may be of the other kind, and compiles nothing that is timed.
  foreach(flag ${padding_flags})
    string(REPLACE "," "$<COMMA>" flag ${flag})
    list(APPEND c_padding_flags $<$<COMPILE_LANGUAGE:C>:${flag}>)
  endforeach()
  list(APPEND code_flags -DBB_PADS_BRANCHES)
endif()

# That call is what chooses LSE at run time, so the files that define no kernels keep it. Without it
# every slow path would use load-exclusive loops, which a real runtime does not.
if(-mno-outline-atomics IN_LIST code_flags)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS 
    support/*.c queues/*.c runtime/*.c kernels/*.c barriers/*.c harness/*.c)
  foreach(source ${sources})
    file(STRINGS ${source} definitions REGEX "^BB_DEFINE_")
    if(NOT definitions)
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -moutline-atomics)
    endif()
  endforeach()
endif()

add_library(barrierbench_flags INTERFACE)
if(BARRIERBENCH_SANITIZE)
  list(APPEND code_flags -fsanitize=${BARRIERBENCH_SANITIZE} -fno-sanitize-recover=all
    -DBB_SHARE_ALL_KERNELS -DBB_SANITIZED)
  target_link_options(barrierbench_flags INTERFACE -fsanitize=${BARRIERBENCH_SANITIZE})
endif()

# Or the first call of a library function would give `verify` other accesses to schedule than later ones.
target_link_options(barrierbench_flags INTERFACE LINKER:-z,now)

# For --code-offset.
target_link_options(barrierbench_flags INTERFACE LINKER:--emit-relocs)
target_include_directories(barrierbench_flags INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_definitions(barrierbench_flags INTERFACE _GNU_SOURCE BB_BUILT_IN)
target_compile_options(barrierbench_flags INTERFACE ${code_flags} ${c_padding_flags}
  -Wall -Wextra -Wshadow
  $<$<BOOL:${BARRIERBENCH_WERROR}>:-Werror>)

# `explain` tells a barrier's instructions from the loop's by their source lines. Valgrind 3.19 gives
# up on clang's DWARF 5. Neither flag changes the code, so neither is recorded.
if(NOT CMAKE_C_FLAGS MATCHES "(^| )-g0")
  target_compile_options(barrierbench_flags INTERFACE -gdwarf-4)
endif()
if(NOT CMAKE_C_FLAGS MATCHES "(^| )-g")
  target_compile_options(barrierbench_flags INTERFACE $<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-g1>)
endif()

# What the build_flags column says.
list(JOIN code_flags " " BARRIERBENCH_RECORDED_FLAGS)
string(STRIP "${CMAKE_C_FLAGS} ${BARRIERBENCH_RECORDED_FLAGS}" BARRIERBENCH_RECORDED_FLAGS)
string(REGEX REPLACE "[\"\\;]" "" BARRIERBENCH_RECORDED_FLAGS "${BARRIERBENCH_RECORDED_FLAGS}")
