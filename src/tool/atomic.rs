//! Replaces a file's contents and nothing else about it.
//!
//! A new file is renamed over the old one, so a reader or a crash sees one or the other. Where a
//! rename would lose something (other hard links, the owner) the file is overwritten instead.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use tempfile::NamedTempFile;

/// Creates `path` and the folders above it. Fails if it has come to exist meanwhile.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // The umask narrows this, as for any new file.
    stage(path, bytes, 0o666)?.persist_noclobber(path)?;
    Ok(())
}

/// Changes the file at `path`, which is not a link, from `old` to `new`.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    // Opened for writing even to rename over it, so that a read-only file is refused.
    let file = OpenOptions::new().write(true).open(path)?;
    let metadata = file.metadata()?;
    let staged = match stage(path, new, 0o600) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
        staged => Some(staged?),
    };
    let _copy_in_case_of_a_crash = match staged {
        Some(staged) if metadata.nlink() == 1 && imitate(&staged, &file, &metadata).is_ok() => {
            match staged.persist(path) {
                Ok(_) => return Ok(()),
                // A file that is itself a mount point, as in containers, cannot be renamed over.
                Err(refused) => Some(refused.file),
            }
        }
        staged => staged,
    };
    overwrite(&file, new).inspect_err(|_| {
        if let Err(error) = overwrite(&file, old) {
            tracing::error!("cannot restore {}: {error}", path.display());
        }
    })
}

/// A temporary file beside `path` that holds `bytes`, safely on disk.
fn stage(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut staged = tempfile::Builder::new()
        .prefix(".vireo-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(path.parent().unwrap_or(path))?;
    staged.write_all(bytes)?;
    staged.as_file().sync_data()?;
    Ok(staged)
}

/// Gives `staged` the owner, extended attributes (access lists among them) and mode of `original`.
fn imitate(staged: &NamedTempFile, original: &File, metadata: &Metadata) -> io::Result<()> {
    const MAX_ATTRIBUTE_BYTES: usize = 64 * 1024;
    fchown(staged, Some(metadata.uid()), Some(metadata.gid()))?;
    let mut names = vec![0_u8; MAX_ATTRIBUTE_BYTES];
    let length = flistxattr(original, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0_u8; MAX_ATTRIBUTE_BYTES];
        let length = fgetxattr(original, name, &mut value[..])?;
        fsetxattr(staged, name, &value[..length], XattrFlags::empty())?;
    }
    // Last, since a change of owner clears the set-id bits.
    staged.as_file().set_permissions(metadata.permissions())
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}
