cmake_minimum_required(VERSION 3.20)
project(specified C CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_library(specified src/channel.c src/list.c src/map.c src/numbers.c src/setting.c src/shape.c src/sort.c src/tree.cpp)
