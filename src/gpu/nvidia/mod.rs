//! A GPU, through NVIDIA's libraries.
//!
//! The program's calls go to the runtime library. Ours go to the driver, and so leave the runtime's
//! last error as the program would find it.

mod calls;
mod cudart;
mod facts;
mod registration;

use cudarc::driver::sys;
pub use cudart::Cudart;
pub use facts::{Facts, Unusable, Version};

use self::cudart::Functions;
use self::facts::driver;
use self::registration::Registration;
use crate::evidence::{Address, Buffers, Ending, Launch, Limits, Observer, Op};
use crate::findings::{DeviceKind, DeviceName};
use crate::runtime::{Answer, Control, Device, Module, Stop};

/// The first GPU.
pub(super) struct Card {
    facts: Facts,
    functions: &'static Functions,
    modules: Vec<Registration>,
}

impl Card {
    pub fn open() -> Result<Self, Unusable> {
        let facts = Facts::query()?;
        if facts.limits.architecture < 75 {
            return Err(Unusable::OldDevice(facts.limits.architecture));
        }
        Ok(Self { facts, functions: &Cudart::get()?.functions, modules: Vec::new() })
    }
}

impl Device for Card {
    fn name(&self) -> DeviceName {
        DeviceName { kind: DeviceKind::Gpu, name: self.facts.name.clone() }
    }

    fn limits(&self) -> Limits {
        self.facts.limits
    }

    fn load(&mut self, module: &Module) -> Result<Vec<Option<Address>>, Stop> {
        let runs = module.images.iter().any(|image| image.runs_on(&self.facts.limits));
        let text = module.ptx.to_string();
        let image = module.fatbin.as_deref().filter(|_| !runs).unwrap_or(text.as_bytes());
        let registration = Registration::new(self.functions, image, &module.kernels, &module.variables);
        let addresses = runs.then(|| registration.locate(&module.variables).ok()).flatten();
        self.modules.push(registration);
        Ok((0..module.variables.len()).map(|index| Some(addresses.as_ref()?[index])).collect())
    }

    unsafe fn perform(&mut self, op: &Op, _: &Buffers) -> Answer<u64> {
        // SAFETY: passed on from the caller.
        Ok(unsafe { self.functions.perform(op) })
    }

    fn launch(
        &mut self,
        launch: &Launch,
        buffers: &Buffers,
        observer: &mut dyn Observer,
        _: &Control,
    ) -> Answer<Ending> {
        let Launch { function, shape, stream, .. } = *launch;
        if let Err(error) = self.functions.launch(function, shape, stream, &launch.kernel.parameters, &launch.arguments)
        {
            return Ok(Err(error));
        }
        observer.begin(launch, &[], buffers);
        // SAFETY: the launch has made a context current.
        let fault = driver(unsafe { sys::cuCtxSynchronize() }).err();
        Ok(Ok(Ending { fault, unwatched: Some("the kernel ran untraced".into()), ..Ending::default() }))
    }
}
