//! From launching the real program on a terminal until it echoes a key, with and without plugins.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use divan::Bencher;
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};

/// A command with a key, a status item and an event handler.
const PLUGIN: &str = r#"
local turns = 0
return {
  id = "bench.NAME",
  tui = function(api)
    api.command.register({ id = "NAME.count", title = "Count", run = function() api.ui.toast(turns) end })
    api.keymap.set("n", "<leader>zNAME", { cmd = "NAME.count" })
    api.slots.register("statusline", function() return turns > 0 and tostring(turns) end)
    api.event.on("turn_ended", function() turns = turns + 1 end)
  end,
}"#;
/// No frame has it until it is typed.
const KEY: &str = "§";
const DEVICE_ATTRIBUTES: &[u8] = b"\x1b[?62c";

/// Ended when it is dropped, which is not timed.
struct Running {
    child: Box<dyn Child + Send + Sync>,
    screen: Box<dyn Read + Send>,
    keyboard: Box<dyn Write + Send>,
}

fn main() {
    divan::main();
}

#[divan::bench(args = [0, 20], sample_count = 100, sample_size = 1)]
fn first_key_with_plugins(bencher: Bencher, plugins: usize) {
    let home = tempfile::tempdir().expect("there is a temporary folder");
    configure(&home.path().join(".config/vireo"), plugins).expect("the config is written");
    let launch = || launch(home.path()).expect("vireo echoes a key");
    drop(launch());
    bencher.bench_local(launch);
}

fn configure(folder: &Path, plugins: usize) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut specs = Vec::new();
    for name in ('a'..='z').take(plugins).map(String::from) {
        fs::write(folder.join(format!("{name}.lua")), PLUGIN.replace("NAME", &name))?;
        specs.push(format!("./{name}.lua"));
    }
    // Nothing is sent, so the model is never asked.
    let model = "model = 'bench/none'\nprovider.bench = { api = 'anthropic', base_url = 'http://127.0.0.1:0' }";
    fs::write(folder.join("config.toml"), format!("plugins = {specs:?}\n{model}"))
}

fn launch(home: &Path) -> anyhow::Result<Running> {
    // A draft that was kept would hold the key already.
    let project = tempfile::tempdir_in(home)?.keep();
    let terminal = native_pty_system().openpty(PtySize::default())?;
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_vireo"));
    command.env_clear();
    command.env("HOME", home);
    command.env("TERM", "xterm-256color");
    command.cwd(project);
    let child = terminal.slave.spawn_command(command)?;
    let (screen, keyboard) = (terminal.master.try_clone_reader()?, terminal.master.take_writer()?);
    let mut running = Running { child, screen, keyboard };
    running.read_until("❯")?;
    running.keyboard.write_all(KEY.as_bytes())?;
    running.read_until(KEY)?;
    Ok(running)
}

impl Running {
    fn read_until(&mut self, text: &str) -> anyhow::Result<()> {
        let (mut seen, mut buffer) = (Vec::new(), [0; 8192]);
        while !String::from_utf8_lossy(&seen).contains(text) {
            let count = self.screen.read(&mut buffer)?;
            anyhow::ensure!(count > 0, "vireo ended: {}", String::from_utf8_lossy(&seen));
            seen.extend(&buffer[..count]);
        }
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // vireo takes a terminal's answer before it exits. Were it killed in that wait, the next launch
        // would time the recovery of its database.
        let _ = self.keyboard.write_all(DEVICE_ATTRIBUTES);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
