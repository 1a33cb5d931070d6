# Firmware that reads a digit, for QEMU's Cortex-M boards. With an installed npurules on the PATH:
#
#     cmake -S . -B build -DCMAKE_TOOLCHAIN_FILE=$PWD/arm-none-eabi.cmake -DCORE=cortex_m4
#     cmake --build build --target emulate
cmake_minimum_required(VERSION 3.20)
project(firmware C)

# The package belongs to the computer that builds, so it is not looked for among the chip's libraries.
find_package(npurules 0.2 REQUIRED NO_CMAKE_FIND_ROOT_PATH)

npurules_add_network(digits MODEL ../digits/digits.tflite TARGET ${CORE} OPTIONS --donate-all)

# On a real chip, its vendor's start-up code and linker script take the place of these.
add_executable(firmware main.c ${npurules_BOARD_DIR}/cortex_m.c)
target_include_directories(firmware PRIVATE ${npurules_BOARD_DIR})
target_link_directories(firmware PRIVATE ${npurules_BOARD_DIR})
target_link_options(firmware PRIVATE -nostartfiles -T${LINKER_SCRIPT} -Wl,--gc-sections)
target_link_libraries(firmware PRIVATE digits)

add_custom_target(emulate VERBATIM COMMAND qemu-system-arm -M ${QEMU_BOARD} -nodefaults -display none -semihosting
  -icount shift=0 -kernel $<TARGET_FILE:firmware>)
