//! `cargo xtask generate` and `cargo xtask check`.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};

use evocov::Project;

fn main() -> Result<(), Box<dyn Error>> {
    env::set_current_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(".."))?;
    let telemetry = Project::cargo("Cargo.toml").option("--package", "telemetry");
    let firmware = Project::database(configure("firmware")?);
    match env::args().nth(1).as_deref() {
        Some("generate") => {
            firmware.generate()?;
            telemetry.generate()?;
            telemetry.run(["emit", "--framework", "rust", "--out", "c-tests"])?;
        }
        Some("check") => {
            for (name, project) in [("firmware", firmware), ("telemetry", telemetry)] {
                let junit = format!("target/{name}.xml");
                project.run(["check", "--cc", "gcc", "--cc", "clang -O2", "--junit", &junit])?;
            }
        }
        _ => return Err("usage: cargo xtask generate|check".into()),
    }
    Ok(())
}

/// Builds a CMake project, and gives the folder of its compile_commands.json.
fn configure(folder: &str) -> std::io::Result<PathBuf> {
    // Outside a build script, cargo tells the cmake crate none of this.
    let host = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let out = cmake::Config::new(folder)
        .host(&host)
        .target(&host)
        .profile("Debug")
        .out_dir(env::current_dir()?.join("target").join(folder))
        .define("CMAKE_EXPORT_COMPILE_COMMANDS", "ON")
        .no_build_target(true)
        .build();
    Ok(out.join("build"))
}
