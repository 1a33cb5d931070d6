# What `cmake --install` and CPack deliver. Nothing installed holds the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/npurules)

install(TARGETS npurules_shared npurules_static EXPORT npurules)
install(FILES ${earlier_soname} TYPE LIB)
install(FILES engine/include/npurules.h TYPE INCLUDE)
install(DIRECTORY rules schemas DESTINATION ${data_dir})
install(EXPORT npurules NAMESPACE npurules:: FILE npurules-targets.cmake DESTINATION ${package_dir})

# Further arguments say which projects the package suits.
function(npurules_install_package destination)
  set(config ${PROJECT_BINARY_DIR}/package/${destination}/npurules-config)
  configure_package_config_file(tools/cmake/npurules-config.cmake.in ${config}.cmake INSTALL_DESTINATION ${destination}
    PATH_VARS package_dir data_dir CMAKE_INSTALL_BINDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
  write_basic_package_version_file(${config}-version.cmake COMPATIBILITY SameMinorVersion ${ARGN})
  install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${destination})
endfunction()
npurules_install_package(${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN NPURULES_LIBRARIES " " pc_private_libraries)
configure_file(tools/cmake/npurules.pc.in npurules.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/npurules.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NPURULES_TOOLS)
  install(TARGETS npurules)
  install(TARGETS npurules_module DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.4)
  # A cross build passes over the package beside the libraries, or never looks there, and finds this one.
  npurules_install_package(${CMAKE_INSTALL_DATADIR}/cmake/npurules ARCH_INDEPENDENT)
  install(FILES tools/cmake/network.cmake tools/cmake/rule_files.cmake DESTINATION ${data_dir}/cmake)
  install(DIRECTORY tools/verify/model tools/verify/board DESTINATION ${data_dir})
  install(DIRECTORY tools/importers/onnx DESTINATION ${data_dir}/importers PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
  install(FILES README.md TYPE DOC)
  add_custom_command(OUTPUT npurules.1 npurules.bash DEPENDS npurules
    COMMAND npurules manual > npurules.1
    COMMAND npurules completion bash > npurules.bash)
  add_custom_target(npurules_manual ALL DEPENDS npurules.1 npurules.bash)
  install(FILES ${PROJECT_BINARY_DIR}/npurules.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/npurules.bash RENAME npurules
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "npurules maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS lua-lpeg)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-onnx, lua-busted, lua5.4, g++ | c++-compiler")
# For running networks on QEMU, and for the static library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm, liblua5.4-dev, lua-lpeg-dev")
include(CPack)
