cmake_minimum_required(VERSION 3.20)
project(window_lift LANGUAGES C)

add_executable(window_lift model/lift.c model/lift_data.c src/drivers.c src/main.c)
target_include_directories(window_lift PRIVATE include model)
target_compile_options(window_lift PRIVATE -Wall -Wextra)
target_link_options(window_lift PRIVATE --specs=nosys.specs)

find_package(evocov REQUIRED)
evocov_add_tests(window_lift)
