use std::{fs, io::ErrorKind, path::Path, thread};

use phasetime_report::{Format, Profile};

use crate::samples::trainer;

#[test]
fn extensions_name_formats_in_any_case() {
    for format in Format::ALL {
        let name = format!("out.d/run.1.{}", format.extension());
        assert_eq!(Format::from_path(Path::new(&name)), Ok(format));
        assert_eq!(Format::from_path(Path::new(&name.to_uppercase())), Ok(format));
        assert_eq!(format!(" {} ", format.name().to_uppercase()).parse(), Ok(format));
    }
    assert_eq!(Format::from_path(Path::new("trace.json")), Ok(Format::Json));
    assert_eq!(Format::from_path(Path::new("/dev/stdout")), Ok(Format::Text));
}

#[test]
fn an_unknown_extension_is_answered_with_the_nearest() {
    for (name, meant) in [
        ("p.jsno", ".json"),
        ("p.htm", ".html"),
        ("p.markdown", ".md"),
        ("p.tsv", ".csv"),
        ("p.trace", ".trace.json"),
        ("profile", ".json"),
    ] {
        let message = Format::from_path(Path::new(name)).unwrap_err().to_string();
        assert!(message.contains(&format!("did you mean `{meant}`")), "{name}: {message}");
    }
}

#[test]
fn with_profiling_off_nothing_is_saved_but_a_bad_name_is_still_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let off = Profile::default().titled("off");
    for format in Format::ALL {
        off.save(folder.path().join(format!("p.{}", format.extension()))).unwrap();
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    assert_eq!(off.save("p.jsno").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(off.to_prometheus(), "");
    assert_eq!(Profile::from_json(&off.to_json()), Ok(Profile::default()));
}

#[test]
fn a_reader_never_sees_half_a_file_while_threads_save() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("p.json");
    trainer().save(path).unwrap();
    thread::scope(|scope| {
        let save = |length: usize| {
            let profile = trainer().titled("x".repeat(length * 20_000));
            scope.spawn(move || (0..10).for_each(|_| profile.save(path).unwrap()))
        };
        let writers = [1, 2, 3].map(save);
        while !writers.iter().all(|writer| writer.is_finished()) {
            Profile::from_json(&fs::read_to_string(path).unwrap()).unwrap();
        }
    });
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a draft was left behind");
}

#[test]
fn a_failure_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("p.trace.json");
    fs::write(&path, "old").unwrap();
    assert!(trainer().save(&path).unwrap_err().to_string().contains("PHASETIME_OUT"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    let missing = trainer().save(folder.path().join("absent/p.json"));
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
}

#[cfg(unix)]
mod unix {
    use std::{
        fs::Permissions,
        os::unix::fs::{FileTypeExt, PermissionsExt, symlink},
        process::Command,
    };

    use super::*;

    #[test]
    fn links_and_permissions_survive() {
        let folder = tempfile::tempdir().unwrap();
        let [link, file] = ["latest.json", "run.json"].map(|name| folder.path().join(name));
        symlink("run.json", &link).unwrap();
        trainer().save(&link).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        trainer().titled("second").save(&link).unwrap();
        assert!(link.is_symlink());
        assert!(fs::read_to_string(&file).unwrap().contains("second"));
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        fs::set_permissions(&file, Permissions::from_mode(0o400)).unwrap();
        assert_eq!(trainer().save(&link).unwrap_err().kind(), ErrorKind::PermissionDenied);
        let circle = folder.path().join("circle.json");
        symlink("circle.json", &circle).unwrap();
        assert!(trainer().save(&circle).is_err());
    }

    #[test]
    fn a_fifo_is_written_in_place() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("p.json");
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        thread::scope(|scope| {
            scope.spawn(|| trainer().save(&path).unwrap());
            assert_eq!(fs::read_to_string(&path).unwrap(), trainer().to_json());
        });
        assert!(path.metadata().unwrap().file_type().is_fifo());
    }
}
