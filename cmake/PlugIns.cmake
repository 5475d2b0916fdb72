# What a plug-in is compiled with, for pkg-config, find_package and FetchContent alike. These are
# the flags of Flags.cmake, chosen for the processor and not for the compiler, which may be another;
# but each compiler spells the padding of branches in its own way.
set(plug_in_flags -O2 -fPIC -g1 -gdwarf-4 -fvisibility=hidden ${kernel_flags} ${padding_flags}
  -Wno-unused-command-line-argument)

add_library(barrierbench_plug_in INTERFACE)
add_library(barrierbench::plug_in ALIAS barrierbench_plug_in)
add_executable(barrierbench::barrierbench ALIAS barrierbench)
set_target_properties(barrierbench_plug_in PROPERTIES EXPORT_NAME plug_in)
target_compile_options(barrierbench_plug_in INTERFACE ${plug_in_flags})
target_link_options(barrierbench_plug_in INTERFACE LINKER:--emit-relocs)
# include/0.1 forwards the header paths of that release. It comes last, so it can hide nothing.
target_include_directories(barrierbench_plug_in INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/0.1>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/barrierbench>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/barrierbench/0.1>)

# Plug-ins call the executable's queues and collector halves.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.list)
target_link_options(barrierbench PRIVATE LINKER:--dynamic-list=${exports})
set_property(TARGET barrierbench APPEND PROPERTY LINK_DEPENDS ${exports})

# For `tuning --other`, which builds it: see barriers/rivals.h.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS barriers/*.c)
add_library(barrierbench_rivals MODULE EXCLUDE_FROM_ALL ${sources})
set_target_properties(barrierbench_rivals PROPERTIES PREFIX "" OUTPUT_NAME rivals)
target_include_directories(barrierbench_rivals PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_definitions(barrierbench_rivals PRIVATE _GNU_SOURCE)
target_compile_options(barrierbench_rivals PRIVATE ${code_flags} ${padding_flags} -fvisibility=hidden
  "SHELL:-include barriers/rivals.h")
target_link_options(barrierbench_rivals PRIVATE LINKER:--emit-relocs)
# Or the static analyser would go through every barrier twice.
set_target_properties(barrierbench_rivals PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

list(JOIN plug_in_flags " " pc_flags)
string(REPLACE " " "\\ " source "${PROJECT_SOURCE_DIR}")
set(pc_includes "-I${source}/include -I${source} -I${source}/include/0.1")
configure_file(cmake/barrierbench.pc.in barrierbench.pc @ONLY)
# Relative, so that it holds for whatever prefix is given at install time.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(headers "\${pcfiledir}/${headers}/barrierbench")
set(pc_includes "-I${headers} -I${headers}/0.1")
configure_file(cmake/barrierbench.pc.in installed/barrierbench.pc @ONLY)
