//! Where engines listen: one socket each, in a folder that only the user can enter.
//!
//! The folder is beside the database, which is what those engines share. The session's runtime
//! folder would not do, since it is removed at logout.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use super::{Paths, create_private_folder};

pub struct Sockets {
    folder: PathBuf,
}

/// An engine's place among the sockets, given up when dropped.
pub struct Address {
    /// `PID-NUMBER`.
    pub name: String,
    path: PathBuf,
}

impl Drop for Address {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Sockets {
    pub fn of(paths: &Paths) -> Self {
        Self { folder: paths.data.join("engines") }
    }

    pub fn listen(&self) -> io::Result<(Address, UnixListener)> {
        create_private_folder(&self.folder)?;
        fs::set_permissions(&self.folder, Permissions::from_mode(0o700))?;
        let name = format!("{}-{:04x}", std::process::id(), fastrand::u16(..));
        // Until it listens it would refuse callers, and be taken for a dead engine's.
        let hidden = format!(".{name}");
        let listener = self.reach(&hidden, |path| UnixListener::bind(path))?;
        let (hidden, path) = (self.folder.join(hidden), self.folder.join(&name));
        fs::set_permissions(&hidden, Permissions::from_mode(0o600))?;
        fs::rename(hidden, &path)?;
        Ok((Address { name, path }, listener))
    }

    /// Connects to every engine but `own`, and clears away the sockets of those that have died.
    pub fn connect_all(&self, own: Option<&str>) -> Vec<(String, UnixStream)> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|it| it.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.') && Some(name.as_str()) != own);
        names.sort();
        let connect = |name: String| match self.reach(&name, |path| UnixStream::connect(path)) {
            Ok(stream) => Some((name, stream)),
            Err(error) => {
                if error.kind() == io::ErrorKind::ConnectionRefused {
                    let _ = fs::remove_file(self.folder.join(name));
                }
                None
            }
        };
        names.into_iter().filter_map(connect).collect()
    }

    /// A socket's path may be about 100 bytes long. Linux has a short way to any open folder.
    fn reach<T>(&self, name: &str, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let path = self.folder.join(name);
        if SocketAddr::from_pathname(&path).is_ok() {
            open(&path)
        } else if cfg!(target_os = "linux") {
            let folder = File::open(&self.folder)?;
            open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).as_ref())
        } else {
            self.reach_by_link(name, open)
        }
    }

    /// In `/tmp`, since the `TMPDIR` of macOS takes half of those bytes.
    fn reach_by_link<T>(
        &self,
        name: &str,
        open: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let link = tempfile::Builder::new().make_in("/tmp", |link| symlink(&self.folder, link))?;
        open(&link.path().join(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sockets_are_private_found_at_any_depth_and_cleared_away() {
        let root = tempfile::tempdir().unwrap();
        let sockets = Sockets::of(&Paths::under(&root.path().join("d".repeat(200))));
        let (living, _listener) = sockets.listen().unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([mode(&sockets.folder), mode(&living.path)], [0o700, 0o600]);
        let connect = |path: &Path| UnixStream::connect(path).map(|_| path.to_owned());
        assert!(!sockets.reach_by_link(&living.name, connect).unwrap().exists());

        let dead = sockets.folder.join("1-dead");
        fs::write(&dead, "").unwrap();
        let found: Vec<_> = sockets.connect_all(None).into_iter().map(|it| it.0).collect();
        assert_eq!(found, [living.name.as_str()]);
        assert!(!dead.exists() && sockets.connect_all(Some(&living.name)).is_empty());
        drop(living);
        assert_eq!(sockets.folder.read_dir().unwrap().count(), 0);
    }
}
