use std::fs;
use std::process::Command;

#[test]
fn a_note_is_created_updated_mended_replaced_and_destroyed() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    fs::create_dir(&root).unwrap();
    fs::write(root.join("main.hcl"), include_str!("../main.hcl")).unwrap();
    let run = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esker-notes"));
        command.arg("-chdir=root");
        let output =
            command.args(line.split(' ')).current_dir(&folder).env_clear().output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let file = root.join("board/welcome.txt");

    assert!(!run("apply -auto-approve").contains("Hello"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "Hello");
    assert!(run("plan").contains("No changes."));

    let update = run("apply -auto-approve -var text=Bye");
    assert!(update.contains("1 to change") && !update.contains("known after apply"), "{update}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "Bye");

    fs::write(&file, "edited by hand").unwrap();
    assert!(run("plan -var text=Bye").contains("1 to change"));
    assert!(run("apply -auto-approve -var name=other").contains("must be replaced"));
    assert!(!file.exists());

    run("destroy -auto-approve");
    assert_eq!(fs::read_dir(root.join("board")).unwrap().count(), 0);
}
