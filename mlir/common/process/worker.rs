//! A child process that answers each line with a line, and that may crash or hang.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use crate::scratch::{forget_child, spawn_child};

/// It is killed when this is dropped, or the process ends.
pub struct Worker {
    child: Child,
    answers: Receiver<String>,
}

/// Why there is no answer. The worker is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum Silence {
    #[error("gave no answer in {0:.1?}")]
    Hung(Duration),
    #[error("ended its process, by signal {0}")]
    Killed(i32),
    #[error("ended its process")]
    Ended,
}

impl Worker {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = spawn_child(command.stderr(Stdio::null()))?;
        let lines = child.stdout.take().map(|it| BufReader::new(it).lines());
        let mut lines = lines.into_iter().flatten().map_while(Result::ok);
        let (sender, answers) = mpsc::channel();
        let worker = Self { child, answers };
        thread::Builder::new().spawn(move || lines.try_for_each(|line| sender.send(line)))?;
        Ok(worker)
    }

    /// Passes over the lines that `read` makes nothing of, since a driver may print too.
    pub fn ask<T>(
        &mut self,
        question: &str,
        patience: Duration,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T, Silence> {
        if let Some(stdin) = &mut self.child.stdin {
            // A worker that has ended is found out below.
            let _ = writeln!(stdin, "{question}");
        }
        let asked = Instant::now();
        loop {
            let left = patience.checked_sub(asked.elapsed());
            let left = left.ok_or(Silence::Hung(patience))?;
            match self.answers.recv_timeout(left).map(|line| read(&line)) {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let signal = self.child.wait().ok().and_then(|status| status.signal());
                    return Err(signal.map_or(Silence::Ended, Silence::Killed));
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        forget_child(self.child.id());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_only_prints_is_hung() {
        let mut worker = Worker::start(&mut Command::new("yes")).unwrap();
        let answer = worker.ask("?", Duration::from_millis(20), |line| {
            line.parse::<u8>().ok()
        });
        assert!(matches!(answer, Err(Silence::Hung(_))));
    }
}
