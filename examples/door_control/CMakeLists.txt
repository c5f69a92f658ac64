cmake_minimum_required(VERSION 3.20)
project(door_control LANGUAGES C)

add_library(door_control src/command.c src/door.c src/event_queue.c)
target_include_directories(door_control PUBLIC include)
target_compile_options(door_control PRIVATE -Wall -Wextra -Wpedantic)
set_target_properties(door_control PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

find_package(evocov REQUIRED)
evocov_add_tests(door_control)
