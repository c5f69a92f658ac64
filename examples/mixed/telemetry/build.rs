use std::{env, fs, path::PathBuf};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let longest = if cfg!(feature = "long-frames") { 32 } else { 8 };
    fs::write(out.join("frame_limits.h"), format!("#define FRAME_LONGEST {longest}\n"))
        .expect("OUT_DIR is writable");
    cc::Build::new().file("c/frame.c").include(out).compile("frame");
    println!("cargo::rerun-if-changed=c");
}
