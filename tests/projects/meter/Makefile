CPPFLAGS = -Iinclude -DGAIN=3 -DLABEL='"tank one"'

all: src/meter.o src/scale.o
