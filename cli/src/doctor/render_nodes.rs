//! The files through which Mesa's drivers reach a GPU. Vulkan leaves out one that cannot be opened.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::report::Report;
use crate::files::quoted;

const NAME: &str = "render node";

pub fn check(report: &mut Report, directory: &Path) {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    for node in entries.filter(|entry| entry.file_name().as_bytes().starts_with(b"renderD")) {
        let path = node.path();
        let shown = path.display();
        match File::options().read(true).write(true).open(&path) {
            Ok(_) => report.fine(NAME, shown),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let detail = format!("no permission to use {shown}, so its GPU is not found");
                report.warn(NAME, detail, get_permission(&path));
            }
            Err(error) => {
                let detail = format!("cannot open {shown}: {error}");
                report.warn(NAME, detail, "`sudo dmesg` may tell why");
            }
        }
    }
}

fn get_permission(node: &Path) -> String {
    let metadata = node.metadata().ok();
    let open_to_group = metadata.filter(|node| node.mode() & 0o060 == 0o060);
    match open_to_group.and_then(|node| group_name(node.gid())) {
        Some(group) => format!("sudo usermod -aG {group} \"$USER\", then log in again"),
        None => format!("sudo setfacl -m \"u:$USER:rw\" {}", quoted(node)),
    }
}

/// The name of a group that users may join.
fn group_name(id: u32) -> Option<String> {
    // SAFETY: the entry is copied before the next look-up, and this program has one thread.
    let name = unsafe { CStr::from_ptr(libc::getgrgid(id).as_ref()?.gr_name) };
    (id != 0).then(|| name.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_node_without_permission_comes_with_the_command_that_gives_it() {
        // SAFETY: this has no precondition. It makes root another user, on this thread alone.
        unsafe { libc::setfsuid(65534) };
        let directory = tempfile::tempdir().unwrap();
        for (name, mode) in [("card0", 0), ("renderD128", 0o600), ("renderD129", 0)] {
            let file = File::create(directory.path().join(name)).unwrap();
            file.set_permissions(Permissions::from_mode(mode)).unwrap();
        }
        let mut report = Report::new();
        check(&mut report, directory.path());
        let (text, directory) = (report.to_string(), directory.path().display());
        for part in [
            format!("ok       render node    {directory}/renderD128\n"),
            format!("no permission to use {directory}/renderD129"),
            format!("fix: sudo setfacl -m \"u:$USER:rw\" {directory}/renderD129\n"),
        ] {
            assert!(text.contains(&part), "no {part:?} in:\n{text}");
        }
        assert!(!text.contains("card0"));
    }
}
