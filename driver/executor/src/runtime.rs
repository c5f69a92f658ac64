//! The worker's own sources, and the flags that put its hooks into the code under test.

macro_rules! worker_files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../worker/", $name)))),*] };
}

/// `run.c` is first because its start marks the end of the code under test.
#[rustfmt::skip]
pub const WORKER: &[(&str, &str)] = worker_files!(
    "run.c", "arguments.c", "digest.c", "mutants.c", "ending.c", "endless.c", "environment.c", "floats.c", "format.c", "frames.c", "fresh.c", "layout.c",
    "leaks.c", "library.c", "machine.c", "main.c", "memory.c", "models.c", "monitors.c", "phases.c", "probes.c",
    "pointers.c", "reset.c", "text.c", "trail.c", "undefined.c", "variadic.c", "machine.h", "pointers.h", "probes.h", "protocol.h", "registers.h",
    "worker.h"
);

/// For a worker in which code without hooks runs. It must come right after the code under test.
pub const BOUNDS: &[(&str, &str)] = worker_files!("bounds.c");
/// For a worker that has a library without source.
pub const PREBUILT_RUNTIME: &[(&str, &str)] = worker_files!("prebuilt.c");
/// What a worker for C++ has besides.
pub const THUNK_RUNTIME: &[(&str, &str)] = worker_files!("objects.c", "library.cpp", "probes.hpp");

pub const RUNTIME_FLAGS: &str = "-O2 -std=gnu11 -fno-optimize-sibling-calls -fno-strict-aliasing";
/// A call before each load, store, difference of pointers and function prologue, and on each kind of
/// undefined behaviour.
pub const HOOK_FLAGS: &str = "-O0 -fno-builtin -fno-common -fsanitize=kernel-address,undefined,float-cast-overflow \
    -fno-sanitize=function,vptr -fsanitize-recover=all -mllvm -asan-instrumentation-with-call-threshold=0 \
    -mllvm -asan-opt=0 -mllvm -asan-mapping-offset=0x7fff8000 \
    -mllvm -asan-detect-invalid-pointer-sub -pg -mfentry -mno-red-zone -fno-stack-clash-protection \
    -ftrivial-auto-var-init=uninitialized -include machine.h \
    -Wno-everything -ferror-limit=0 -gline-tables-only -gdwarf-4 -fdebug-compilation-dir=. -Ulinux -Uunix";
