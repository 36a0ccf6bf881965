//! LuaJIT's `bit` library: every operand and result wraps to a signed 32-bit integer.

use mlua::{Lua, Table, Variadic};

type Operation<Right> = (&'static str, fn(i32, Right) -> i32);

const UNARY: &[Operation<()>] =
    &[("tobit", |x, ()| x), ("bnot", |x, ()| !x), ("bswap", |x, ()| x.swap_bytes())];

const FOLDS: &[Operation<i32>] =
    &[("band", |a, b| a & b), ("bor", |a, b| a | b), ("bxor", |a, b| a ^ b)];

const SHIFTS: &[Operation<u32>] = &[
    ("lshift", i32::wrapping_shl),
    ("rshift", |x, places| x.cast_unsigned().wrapping_shr(places).cast_signed()),
    ("arshift", i32::wrapping_shr),
    ("rol", i32::rotate_left),
    ("ror", i32::rotate_right),
];

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let bit = lua.create_table()?;
    for (name, apply) in UNARY {
        bit.set(*name, lua.create_function(|_, x| Ok(apply(wrap(x), ())))?)?;
    }
    for (name, apply) in FOLDS {
        let fold = |_: &Lua, (first, rest): (i64, Variadic<i64>)| {
            Ok(rest.into_iter().map(wrap).fold(wrap(first), *apply))
        };
        bit.set(*name, lua.create_function(fold)?)?;
    }
    for (name, apply) in SHIFTS {
        let shift = |_: &Lua, (x, places)| Ok(apply(wrap(x), wrap(places).cast_unsigned()));
        bit.set(*name, lua.create_function(shift)?)?;
    }
    bit.set("tohex", lua.create_function(|_, (x, digits)| Ok(hex(wrap(x), digits)))?)?;
    Ok(bit)
}

fn wrap(number: i64) -> i32 {
    number as i32
}

/// The last `digits` digits, in capitals if that is negative.
fn hex(x: i32, digits: Option<i32>) -> String {
    let digits = digits.unwrap_or(8).clamp(-8, 8);
    let mut all = if digits < 0 { format!("{x:08X}") } else { format!("{x:08x}") };
    all.split_off(8 - digits.unsigned_abs() as usize)
}
