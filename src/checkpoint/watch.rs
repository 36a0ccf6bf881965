//! Tells which folders may have changed, so that the others need no look.
//!
//! The kernel queues an event before the call that caused it returns, and the queue is read only
//! when a scan begins. So nothing is missed by being early, and nothing runs in between.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

pub(super) use self::system::Watcher;

/// How much of a folder has to be looked at. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    /// What is directly in it.
    #[cfg(target_os = "linux")]
    Entries,
    /// All that is below it.
    Tree,
    /// Whether any of that is ignored, too.
    Rules,
}

#[derive(Default)]
pub(super) struct Doubts(BTreeMap<PathBuf, Doubt>);

impl Doubts {
    #[cfg(target_os = "linux")]
    pub fn add(&mut self, folder: PathBuf, doubt: Doubt) {
        let known = self.0.entry(folder).or_insert(doubt);
        *known = doubt.max(*known);
    }

    pub fn at(&self, folder: &Path) -> Doubt {
        self.0.get(folder).copied().unwrap_or(Doubt::None)
    }

    pub fn any_within(&self, folder: &Path) -> bool {
        let mut from = self.0.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from.next().is_some_and(|(path, _)| path.starts_with(folder))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::{self, MaybeUninit};
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::{Doubt, Doubts};

    /// The file systems that change only through this kernel: ext, XFS, Btrfs, tmpfs, overlay, ZFS,
    /// F2FS and bcachefs.
    const LOCAL: [u32; 8] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0x0102_1994,
        0x794c_7630,
        0x2fc1_2fc1,
        0xf2f5_2010,
        0xca45_1a4e,
    ];

    pub struct Watcher {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        doubts: Doubts,
        /// The system has run out of watches.
        exhausted: bool,
    }

    impl Watcher {
        pub fn start() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self {
                queue,
                folders: HashMap::new(),
                doubts: Doubts::default(),
                exhausted: false,
            })
        }

        /// Call it before reading the folder.
        pub fn watch(&mut self, folder: &Path) {
            let changes = WatchFlags::ALL_EVENTS
                - (WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE);
            let flags = changes | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
            let is_local =
                rustix::fs::statfs(folder).is_ok_and(|it| LOCAL.contains(&(it.f_type as u32)));
            match is_local.then(|| inotify::add_watch(&self.queue, folder, flags)) {
                Some(Ok(watch)) => drop(self.folders.insert(watch, folder.to_owned())),
                Some(Err(Errno::NOSPC | Errno::NOMEM)) => self.exhausted = true,
                _ => self.distrust(folder),
            }
        }

        /// Has the next scan look at a folder that can change without an event.
        pub fn distrust(&mut self, folder: &Path) {
            self.doubts.add(folder.to_owned(), Doubt::Entries);
        }

        pub fn is_exhausted(&self) -> bool {
            self.exhausted
        }

        /// Since the last call. `None` if events were lost.
        pub fn take(&mut self) -> Option<Doubts> {
            let (mut doubts, mut lost) = (mem::take(&mut self.doubts), false);
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return (error == Errno::AGAIN && !lost).then_some(doubts),
                };
                let what = event.events();
                lost |= what.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT);
                let Some(folder) = self.folders.get(&event.wd()) else { continue };
                let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
                doubts
                    .add(folder.clone(), if name.is_some() { Doubt::Entries } else { Doubt::Tree });
                // Another folder may have taken its name, with all that is in it.
                if let Some(name) = name.filter(|_| what.contains(ReadFlags::ISDIR)) {
                    doubts.add(folder.join(name), Doubt::Tree);
                }
                if what.contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
            }
        }
    }
}

/// Other systems tell of changes only some time later, so there every scan looks at everything.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::Path;

    use super::Doubts;

    pub enum Watcher {}

    impl Watcher {
        pub fn start() -> Option<Self> {
            None
        }

        pub fn watch(&mut self, _: &Path) {}

        pub fn distrust(&mut self, _: &Path) {}

        pub fn is_exhausted(&self) -> bool {
            true
        }

        pub fn take(&mut self) -> Option<Doubts> {
            None
        }
    }
}
