cmake_minimum_required(VERSION 3.20)
project(simulator CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_STANDARD 17)

add_library(simulator src/battery.cpp src/modes.cpp src/scheduler.cpp)
target_include_directories(simulator PUBLIC include)
