//! Enforces a sandbox on this process, with three parts of the kernel.
//!
//! Landlock limits writing. It cannot take a right back below a folder that has it, so protected
//! paths are read-only mounts in a namespace of the command's own. Its network rules know only
//! ports of TCP and UDP, so sockets are refused by seccomp.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use rustix::fs::statvfs;
use rustix::process::{getegid, geteuid};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Sandbox;
use crate::config::resolve_links;

/// The first version that can refuse truncating a file.
const LEAST_ABI: ABI = ABI::V3;
const WANTED_ABI: ABI = ABI::V9;
const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];
const SHARED_MEMORY: &str = "/dev/shm";
/// x86-64 has a second set of system calls, whose numbers have this bit.
const X32: i64 = 0x4000_0000;

pub fn restrict(sandbox: &Sandbox) -> anyhow::Result<()> {
    let writable = sandbox.writable.iter().chain([&sandbox.temporary]);
    let mut writable: Vec<_> = writable.filter_map(|path| path.canonicalize().ok()).collect();
    let exposed = exposed(&sandbox.protected, &writable)?;
    if let Some(first) = exposed.first() {
        protect(&exposed, &mut writable).with_context(|| {
            let advice = match first.ends_with(".git") {
                true => " (`sandbox.protect_git = false` does without)",
                false => "",
            };
            format!("protecting {} takes a user namespace{advice}", first.display())
        })?;
    }
    limit_writes(&writable).context("it needs Landlock, as in Linux 6.2 or later")?;
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let has_socket_paths = strict.handle_access(AccessFs::ResolveUnix).is_ok();
    // A read-only mount does not stop a connection, and vireo's own folders hold its engines' sockets.
    let hides_engines = exposed.iter().all(|it| it.ends_with(".git") || it.ends_with(".vireo"));
    limit_sockets(sandbox.network, has_socket_paths && hides_engines).context("it needs seccomp")
}

/// Those of the `protected` paths that could be written to.
fn exposed(protected: &[PathBuf], writable: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let is_writable = |path: &Path| writable.iter().any(|root| path.starts_with(root));
    let mut exposed = Vec::new();
    for path in protected {
        let is_loose = |it: &&Path| {
            it.is_symlink()
                && it
                    .parent()
                    .and_then(|it| resolve_links(it).ok())
                    .is_some_and(|it| is_writable(&it))
        };
        let link = path.ancestors().find(is_loose).unwrap_or(Path::new(""));
        ensure!(
            link.as_os_str().is_empty(),
            "{} is a link, which a command could replace",
            link.display()
        );
        exposed.extend(path.canonicalize().ok().filter(|real| is_writable(real)));
    }
    Ok(exposed)
}

fn protect(exposed: &[PathBuf], writable: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    let directory = env::current_dir()?;
    enter_user_namespace(CloneFlags::CLONE_NEWNS)?;
    let bind = |path: &Path, flags| {
        mount(Some(path), path, None::<&str>, MsFlags::MS_BIND | flags, None::<&str>)
    };
    // A folder above one of them could be moved aside and made anew, but a mount point cannot.
    let can_move =
        |path: &&Path| writable.iter().any(|root| path.starts_with(root) && path != root);
    let pinned: BTreeSet<_> =
        exposed.iter().flat_map(|it| it.ancestors().skip(1)).filter(can_move).collect();
    for path in pinned.into_iter().chain(exposed.iter().map(PathBuf::as_path)) {
        bind(path, MsFlags::MS_REC)?;
    }
    for path in exposed {
        // A remount must repeat these, and `statvfs` gives them the same bits.
        let locked = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
        let kept = MsFlags::from_bits_truncate(statvfs(path)?.f_flag.bits() as _) & locked;
        bind(path, MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY | kept)?;
    }
    // Python's `multiprocessing` needs it, and one of its own harms nobody.
    let is_used = writable.iter().any(|root| root.starts_with(SHARED_MEMORY));
    if !is_used
        && mount(Some("shm"), SHARED_MEMORY, Some("tmpfs"), MsFlags::empty(), None::<&str>).is_ok()
    {
        writable.push(SHARED_MEMORY.into());
    }
    // The current directory is still the one under the mounts.
    env::set_current_dir(directory)?;
    // Root would otherwise keep the right to undo them.
    enter_user_namespace(CloneFlags::empty())
}

/// As the same user.
fn enter_user_namespace(others: CloneFlags) -> anyhow::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(CloneFlags::CLONE_NEWUSER | others)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

fn limit_writes(writable: &[PathBuf]) -> anyhow::Result<()> {
    let rights = AccessFs::from_write(WANTED_ABI);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(LEAST_ABI))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(rights)?
        .scope(Scope::from_all(WANTED_ABI))?
        .create()?
        .add_rules(path_beneath_rules(
            writable,
            rights & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        ))?
        .add_rules(path_beneath_rules(DEVICES, rights))?
        .restrict_self()?;
    Ok(())
}

/// A Unix socket can lead to Docker, the desktop or vireo itself, so a command gets none unless
/// Landlock can keep it to the writable paths. Connected pairs are always allowed.
fn limit_sockets(network: bool, unix: bool) -> anyhow::Result<()> {
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let families = [
        (libc::AF_NETLINK, true),
        (libc::AF_UNIX, unix),
        (libc::AF_INET, network),
        (libc::AF_INET6, network),
    ];
    let others =
        families.into_iter().filter(|it| it.1).map(|it| argument(0, SeccompCmpOp::Ne, it.0));
    let mut refused = BTreeMap::from([
        (libc::SYS_socket, vec![SeccompRule::new(others.collect::<Result<_, _>>()?)?]),
        // It makes sockets without that call.
        (libc::SYS_io_uring_setup, Vec::new()),
    ]);
    if !unix {
        // A pair for datagrams can still send to any address.
        let of_kind =
            |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        refused.insert(
            libc::SYS_socketpair,
            vec![of_kind(libc::SOCK_DGRAM)?, of_kind(libc::SOCK_RAW)?],
        );
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter =
        SeccompFilter::new(refused, SeccompAction::Allow, refusal, env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::unix::net::{UnixDatagram, UnixStream};
    use std::thread;

    #[test]
    fn each_kind_of_socket_needs_its_own_right() {
        for (network, unix) in [(false, false), (false, true), (true, false)] {
            let made = thread::spawn(move || {
                super::limit_sockets(network, unix).unwrap();
                [
                    TcpListener::bind("127.0.0.1:0").is_ok(),
                    UdpSocket::bind("127.0.0.1:0").is_ok(),
                    UnixDatagram::unbound().is_ok(),
                    UnixDatagram::pair().is_ok(),
                    UnixStream::pair().is_ok(),
                ]
            });
            assert_eq!(made.join().unwrap(), [network, network, unix, unix, true]);
        }
    }
}
