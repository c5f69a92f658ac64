project('meter', 'c')

static_library('meter', 'src/meter.c', 'src/scale.c',
  include_directories: 'include',
  c_args: ['-DGAIN=3', '-DLABEL="tank one"'])
