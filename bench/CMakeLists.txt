add_executable(npurules_bench passes.c baselines.c)
target_include_directories(npurules_bench PRIVATE ${PROJECT_SOURCE_DIR}/engine)
target_link_libraries(npurules_bench PRIVATE npurules_static)
