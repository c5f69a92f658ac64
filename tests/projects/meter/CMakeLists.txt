cmake_minimum_required(VERSION 3.20)
project(meter LANGUAGES C)

add_library(meter src/meter.c src/scale.c)
target_include_directories(meter PUBLIC include)
target_compile_definitions(meter PRIVATE GAIN=3 "LABEL=\"tank one\"")
