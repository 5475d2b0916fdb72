# What `cmake --install` copies, and the .deb that CPack makes of it.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/barrierbench)
set_target_properties(${complete} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${complete} barrierbench_plug_in EXPORT barrierbench)
install(EXPORT barrierbench NAMESPACE barrierbench:: FILE barrierbenchConfig.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(installed/barrierbenchConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/installed/barrierbenchConfigVersion.cmake
  DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/installed/barrierbench.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
# Beside the interface: the loops that a plug-in is inlined into, and the ready-made steps.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/barrierbench)
install(DIRECTORY include/ kernels barriers DESTINATION ${headers} FILES_MATCHING PATTERN *.h
  REGEX "/barriers/(none|zgc|dotnet|go|jsc|ocaml|shenandoah|v8|rc/(coalescing|young_objects).h)$" EXCLUDE)

install(DIRECTORY scripts/barrierbench configs examples traces
  DESTINATION ${CMAKE_INSTALL_DATADIR}/barrierbench PATTERN __pycache__ EXCLUDE)
install(FILES docs/barriers.md docs/subjects.md
  DESTINATION ${CMAKE_INSTALL_DATADIR}/barrierbench/manual)
install(FILES packaging/barrierbench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/barrierbench.bash RENAME barrierbench
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs reports DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The barrierbench project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  string(JOIN ", python3-" CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.11)"
    numpy scipy matplotlib jinja2 markupsafe tqdm)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, valgrind, llvm, gcc, libc6-dev, pkgconf, libasm-java")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "default-jdk-headless, parallel, rsync, openssh-client, slurm-client, bash-completion")
  # `explain` and --code-offset read the executable's symbols, relocations and line table.
  set(CPACK_STRIP_FILES OFF)
  include(CPack)
endif()
