//! `agent-route python-worker`, which only the Python module starts.

use errand_pipe::{Exit, Fatal};
use errand_privacy::Place;

use crate::Arguments;

pub(crate) fn run(arguments: &Arguments) -> Result<Exit, Fatal> {
    let channel = arguments.channel("python", Place::OnMachine);
    errand_channels::python::serve(arguments.configure(), channel)
}
