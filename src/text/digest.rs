//! Names for contents. They are stored, so the hash must stay what it is.

use sha2::{Digest, Sha256};

/// The first `digits` of the SHA-256 of some bytes, which has 64.
pub fn digest(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut all = hex(&Sha256::digest(bytes));
    all.truncate(digits);
    all
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_start_of_sha_256() {
        assert_eq!(super::digest("abc", 12), "ba7816bf8f01");
    }
}
