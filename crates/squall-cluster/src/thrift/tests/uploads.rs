use std::fs;
use std::time::{Duration, Instant};

use crate::thrift::uploads::{MOST_UPLOADS, Uploads};

#[test]
fn a_new_upload_displaces_only_one_that_is_finished_or_stalled() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Instant::now());
    let uploads = Uploads::open(folder.path()).unwrap();
    let locations = [(); MOST_UPLOADS].map(|()| uploads.begin(now).unwrap());
    assert!(uploads.begin(now).unwrap_err().message.contains("under way"));

    uploads.finish(&locations[3]).unwrap();
    let in_use = uploads.claim(&locations[3], now).unwrap();
    uploads.begin(now).unwrap();
    assert!(uploads.claim(&locations[3], now).is_err() && in_use.0.is_file());
    drop(in_use);

    let files = || fs::read_dir(folder.path()).unwrap().count();
    uploads.begin(now + Duration::from_secs(61)).unwrap();
    assert_eq!(files(), MOST_UPLOADS);
    uploads.begin(now + Duration::from_secs(7200)).unwrap();
    assert_eq!(files(), 1);
}

#[test]
fn chunks_are_joined_and_a_jar_that_grows_too_large_is_dropped() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Instant::now());
    let mut uploads = Uploads::open(folder.path()).unwrap();
    uploads.max_bytes = 4;
    let [fits, grows] = [(); 2].map(|()| uploads.begin(now).unwrap());
    for chunk in [b"ab", b"cd"] {
        [&fits, &grows].iter().for_each(|to| uploads.append(to, chunk, now).unwrap());
    }
    assert!(uploads.append(&grows, b"e", now).unwrap_err().message.contains("at most"));
    assert!(uploads.finish(&grows).is_err());
    uploads.finish(&fits).unwrap();
    assert!(uploads.append(&fits, b"", now).is_err());
    assert_eq!(fs::read(&uploads.claim(&fits, now).unwrap().0).unwrap(), b"abcd");
}
