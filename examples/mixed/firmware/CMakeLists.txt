cmake_minimum_required(VERSION 3.20)
project(firmware LANGUAGES C)

add_library(heater heater.c)
