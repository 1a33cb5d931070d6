# npurules_add_network(<name> MODEL <file> [TARGET <target>] [PREFIX <prefix>]
#                      [SET <name=value>...] [RULES_PATH <folder>...] [OPTIONS <option of compile>...])
#
# Adds the static library <name>, whose users include "<name>/model.h". See docs/networks.md.
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

function(npurules_add_network name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET;PREFIX" "SET;RULES_PATH;OPTIONS")
  if(NOT DEFINED arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: npurules_add_network(<name> MODEL <file> [TARGET <target>] [PREFIX <prefix>] "
      "[SET <name=value>...] [RULES_PATH <folder>...] [OPTIONS <option>...])")
  endif()
  if(NOT DEFINED arg_TARGET)
    set(arg_TARGET portable)
  endif()
  if(NOT DEFINED arg_PREFIX)
    string(MAKE_C_IDENTIFIER "${name}" arg_PREFIX)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL NORMALIZE)
  list(TRANSFORM arg_SET PREPEND --set=)
  list(TRANSFORM arg_RULES_PATH PREPEND --rules-path=)
  set(rules "--target=${arg_TARGET}" "--set=prefix=${arg_PREFIX}" ${arg_SET} ${arg_RULES_PATH})

  # Every network's header is model.h, so each gets a folder of its own name.
  set(root "${CMAKE_CURRENT_BINARY_DIR}/${name}.npurules")
  set(folder "${root}/${name}")
  add_custom_command(OUTPUT "${folder}/model.c" "${folder}/model.h"
    COMMAND "${NPURULES_PROGRAM}" compile "${arg_MODEL}" ${rules} ${arg_OPTIONS} -o "${folder}"
    COMMAND "${CMAKE_COMMAND}" "-Doutput=${folder}/model.c" "-Ddepfile=${root}/rules.d"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rule_files.cmake" -- "${NPURULES_PROGRAM}" show --json ${rules}
    DEPENDS "${arg_MODEL}" "${NPURULES_PROGRAM}"
    DEPFILE "${root}/rules.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the network ${name} for ${arg_TARGET}"
    VERBATIM)
  add_library(${name} STATIC "${folder}/model.c" "${folder}/model.h")
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${root}>")
  # So that the linker can drop the tables of names.
  target_compile_options(${name} PRIVATE "$<$<C_COMPILER_ID:GNU,Clang,ARMClang>:-ffunction-sections;-fdata-sections>")
endfunction()

cmake_policy(POP)
