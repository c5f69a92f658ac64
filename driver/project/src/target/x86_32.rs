//! What this machine's compilers need in order to build 32-bit programs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::tool;

pub const X86_32_REMEDY: &str = "32-bit code needs a 32-bit C library; on Debian: apt-get install gcc-i686-linux-gnu libc6-dev-i386-cross";

/// The flags that are needed besides `-m32`. They borrow the C library of a cross compiler for
/// i686. Without such a compiler there are none, which suits a machine that has 32-bit libraries of
/// its own.
#[derive(Default)]
pub struct X86_32 {
    pub compile: Vec<String>,
    pub link: Vec<String>,
}

impl X86_32 {
    /// The flags that go with a unit's `flags`. A unit that has its target's headers needs none.
    pub fn of(flags: &[String]) -> &'static Self {
        static NONE: X86_32 = X86_32 { compile: Vec::new(), link: Vec::new() };
        static FOUND: LazyLock<X86_32> = LazyLock::new(|| X86_32::borrowed().unwrap_or_default());
        let has = |start: &str| flags.iter().any(|flag| flag.starts_with(start));
        if has("-m32") && !has("--sysroot=") { &FOUND } else { &NONE }
    }

    fn borrowed() -> Option<Self> {
        let folder_of = |file: &str| -> Option<PathBuf> {
            let path = tool::output(
                Path::new("i686-linux-gnu-gcc"),
                &[format!("-print-file-name={file}")],
                "find the 32-bit C library",
                "",
            );
            Some(Path::new(&path.ok()?).canonicalize().ok()?.parent()?.to_owned())
        };
        let (libc, libgcc) = (folder_of("crt1.o")?, folder_of("crtbegin.o")?);
        let compile = vec![format!("-isystem{}", libc.with_file_name("include").display())];
        let mut link = Vec::new();
        for folder in [&libc, &libgcc] {
            link.extend(["-B", "-L"].map(|flag| format!("{flag}{}", folder.display())));
        }
        let libc = libc.display();
        link.push(format!(
            "-Wl,--dynamic-linker={libc}/ld-linux.so.2,--disable-new-dtags,-rpath={libc}"
        ));
        Some(Self { compile, link })
    }
}
