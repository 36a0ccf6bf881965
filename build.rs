//! Does once what every start would otherwise pay for.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    if env::var("HOST")? == env::var("TARGET")? && glibc() >= Some((2, 36)) {
        // The loader then reads a few pages of relocations, and not hundreds.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    compile_lua()
}

fn glibc() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Writes the bytecode of each of vireo's own Lua files under the same path in `OUT_DIR`.
fn compile_lua() -> Result<(), Box<dyn Error>> {
    let (lua, out) = (mlua::Lua::new(), env::var("OUT_DIR")?);
    let own_order = if cfg!(target_endian = "little") { "little" } else { "big" };
    let bytecode_fits = env::var("CARGO_CFG_TARGET_ENDIAN")? == own_order;
    for folder in ["lua/plugins", "lua/runtime"] {
        println!("cargo::rerun-if-changed={folder}");
        fs::create_dir_all(Path::new(&out).join(folder))?;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_none_or(|it| it != "lua") {
                continue;
            }
            // Tracebacks leave out the lines of the library, which they know by this name.
            let name = match folder {
                "lua/runtime" => "=[vireo]".to_owned(),
                _ => format!("@{}", path.display()),
            };
            let source = fs::read(&path)?;
            let compiled = lua.load(&source).set_name(name).into_function();
            let function = compiled.map_err(|error| format!("{}: {error}", path.display()))?;
            let chunk = if bytecode_fits { function.dump(false) } else { source };
            fs::write(Path::new(&out).join(path), chunk)?;
        }
    }
    Ok(())
}
