//! `cargo xtask dist`: an archive that can be unpacked into any prefix.

use std::fs;
use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;
use crate::workspace::Workspace;

pub fn run(workspace: &Workspace) -> Result<()> {
    let evocov = workspace.build_evocov()?;
    let name = format!("evocov-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let folder = workspace.target.join("dist");
    let prefix = folder.join(&name);
    if prefix.exists() {
        fs::remove_dir_all(&prefix).map_err(|error| Problem::io("remove", &prefix, &error))?;
    }
    let (bin, manual) = (prefix.join("bin"), prefix.join("share/doc/evocov"));
    for path in [&bin, &manual] {
        fs::create_dir_all(path).map_err(|error| Problem::io("create", path, &error))?;
    }
    process::run(Command::new("strip").arg(&evocov).arg("-o").arg(bin.join("evocov")))?;
    process::run(Command::new(&evocov).arg("write-share").arg(prefix.join("share")))?;
    process::run(
        Command::new("cp")
            .current_dir(&workspace.root)
            .args(["-R", "README.md", "docs"])
            .arg(&manual),
    )?;
    let archive = folder.join(format!("{name}.tar.gz"));
    let options = ["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--file"];
    process::run(Command::new("tar").current_dir(&folder).args(options).arg(&archive).arg(name))?;
    println!("{}", archive.display());
    Ok(())
}
