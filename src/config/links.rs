//! Finds the file that a path really names, so that what is judged is what gets opened.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// The absolute `path` with every link followed and no `.` or `..` left. Unlike
/// [`fs::canonicalize`], it accepts dangling links and folders that do not exist yet.
pub fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    follow(path, &mut resolved, &mut 0)?;
    Ok(resolved)
}

fn follow(path: &Path, resolved: &mut PathBuf, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                match fs::read_link(&resolved) {
                    Ok(_) if *links == MAX_LINKS => return Err(rustix::io::Errno::LOOP.into()),
                    Ok(target) => {
                        *links += 1;
                        resolved.pop();
                        follow(&target, resolved, links)?;
                    }
                    // Too long to look at, so it may be a link for all we know.
                    Err(error) if error.kind() == io::ErrorKind::InvalidFilename => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn follows_links_that_lead_nowhere_yet() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("deep")).unwrap();
        symlink(root.join("new/file"), root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        for (path, real) in [
            ("deep/x/y", "a/b/x/y"),
            ("deep/../x", "a/x"),
            ("dangling", "new/file"),
            ("missing/../deep/./x", "a/b/x"),
        ] {
            assert_eq!(resolve_links(&root.join(path)).unwrap(), root.join(real), "{path}");
        }
        assert!(resolve_links(&root.join("loop/x")).is_err());
    }
}
