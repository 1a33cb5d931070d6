cmake_minimum_required(VERSION 3.20)
project(npurules VERSION 0.2.0 LANGUAGES C
  DESCRIPTION "Memory planning and kernel generation for NPU compilers, steered by Lua rule files")

include(GNUInstallDirs)
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" NPURULES_TOP_LEVEL)
if(NPURULES_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(NPURULES_TOOLS "Build the command line and the Lua module" ${NPURULES_TOP_LEVEL})
option(NPURULES_TESTS "Build the C tests, the fuzzers' replay and the benchmark" OFF)
option(NPURULES_WERROR "Treat warnings as errors" OFF)
set(NPURULES_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(tools/cmake/dependencies.cmake)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # for libraries outside the system's folders
# Without contraction, every machine rounds the planner's scores alike, and so finds the same plan.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -ffp-contract=off -fno-plt
  $<$<BOOL:${NPURULES_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(NPURULES_SANITIZE)
  add_compile_options(-fsanitize=${NPURULES_SANITIZE} -fno-sanitize-recover=all -g -fno-omit-frame-pointer)
  add_compile_definitions(NPR_SANITIZED)
  add_link_options(-fsanitize=${NPURULES_SANITIZE})
endif()

add_executable(npurules_embed tools/cmake/embed.c)
target_link_libraries(npurules_embed PRIVATE npurules_dependencies)

# Gives in `source` a C file that holds the files that match the patterns, as the list `name`.
function(npurules_embed source name)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set(output ${PROJECT_BINARY_DIR}/${name}.c)
  set(${source} ${output} PARENT_SCOPE)
  add_custom_command(OUTPUT ${output} COMMAND npurules_embed ${output} ${name} ${files}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DEPENDS npurules_embed tools/cmake/syntax.lua ${files} VERBATIM)
endfunction()

# ---- The library ----

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*.c)
npurules_embed(engine_files npr_engine_files engine/policy/compiler/*.lua schemas/*.lua rules/*.lua)

# The data is found from where the binary lies: in the build tree, or installed as a program or a library.
set(data_dir ${CMAKE_INSTALL_DATADIR}/npurules)
set(ways_to_data "\"share/npurules\"")
foreach(kind BINDIR LIBDIR)
  file(RELATIVE_PATH way ${CMAKE_INSTALL_FULL_${kind}} ${CMAKE_INSTALL_FULL_DATADIR}/npurules)
  string(APPEND ways_to_data ",\"${way}\"")
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/npurules)
foreach(folder rules tools/importers)
  get_filename_component(name ${folder} NAME)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/npurules/${name} SYMBOLIC)
endforeach()

add_library(npurules_objects OBJECT ${engine_sources} ${engine_files})
target_include_directories(npurules_objects PUBLIC engine engine/include)
target_link_libraries(npurules_objects PUBLIC npurules_dependencies m ${CMAKE_DL_LIBS})
set_property(SOURCE engine/api/engine.c PROPERTY COMPILE_DEFINITIONS NPR_VERSION="${PROJECT_VERSION}")
set_property(SOURCE engine/core/installation.c PROPERTY COMPILE_DEFINITIONS NPR_WAYS_TO_DATA=${ways_to_data})

add_library(npurules_shared SHARED $<TARGET_OBJECTS:npurules_objects>)
add_library(npurules_static STATIC $<TARGET_OBJECTS:npurules_objects>)
foreach(library npurules_shared npurules_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${NPURULES_LIBRARIES} m ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(npurules_shared PROPERTIES OUTPUT_NAME npurules EXPORT_NAME npurules
  VERSION 1.0.0 SOVERSION 1)
# A program that loads the library by the name that 0.1.0 showed, as through ctypes, has no link step to learn another.
set(earlier_soname ${PROJECT_BINARY_DIR}/libnpurules.so.0)
file(CREATE_LINK libnpurules.so.1 ${earlier_soname} SYMBOLIC)
set_target_properties(npurules_static PROPERTIES OUTPUT_NAME npurules EXPORT_NAME static)
add_library(npurules::npurules ALIAS npurules_shared)
add_library(npurules::static ALIAS npurules_static)

# ---- The command line and the Lua module ----

if(NPURULES_TOOLS)
  find_path(NPURULES_CSV_DIR csv.h REQUIRED)
  find_library(NPURULES_CSV_LIBRARY csv REQUIRED)
  find_path(NPURULES_JANSSON_DIR jansson.h REQUIRED)
  find_library(NPURULES_JANSSON_LIBRARY jansson REQUIRED)
  target_include_directories(npurules_dependencies INTERFACE ${NPURULES_JANSSON_DIR})
  file(GLOB file_sources CONFIGURE_DEPENDS tools/csv/*.c tools/report/*.c tools/importers/tflite/*.c)
  npurules_embed(report_files npr_report_files tools/report/page/*)
  add_library(npurules_files STATIC ${file_sources} ${report_files})
  target_link_libraries(npurules_files PUBLIC npurules_static ${NPURULES_CSV_LIBRARY} ${NPURULES_JANSSON_LIBRARY}
    npurules_dependencies)
  target_include_directories(npurules_files PUBLIC engine tools ${NPURULES_CSV_DIR})

  npurules_embed(module_files npr_module_files tools/module/*.lua)
  add_library(npurules_binding OBJECT tools/module/module.c tools/module/json.c ${module_files})
  target_include_directories(npurules_binding PRIVATE tools engine engine/include)
  target_link_libraries(npurules_binding PRIVATE npurules_dependencies)
  add_library(npurules_module MODULE $<TARGET_OBJECTS:npurules_binding>)
  target_link_libraries(npurules_module PRIVATE npurules_shared npurules_dependencies ${NPURULES_JANSSON_LIBRARY}
    ${CMAKE_DL_LIBS})
  set_target_properties(npurules_module PROPERTIES OUTPUT_NAME npurules PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lua INSTALL_RPATH "$ORIGIN/../..")

  file(GLOB cli_sources CONFIGURE_DEPENDS tools/cli/*.c)
  npurules_embed(cli_files npr_cli_files tools/cli/lua/*.lua tools/verify/*)
  add_executable(npurules ${cli_sources} ${cli_files} $<TARGET_OBJECTS:npurules_binding>)
  target_link_libraries(npurules PRIVATE npurules_files)

  # For a project that includes this one.
  set(NPURULES_PROGRAM $<TARGET_FILE:npurules> CACHE STRING "The npurules that compiles networks")
  include(tools/cmake/network.cmake)
endif()

if(NPURULES_TOP_LEVEL)
  include(tools/cmake/install.cmake)
endif()
if(NPURULES_TESTS)
  find_package(PkgConfig REQUIRED)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
